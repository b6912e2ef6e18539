// Vortex's 2.x driver API, which is all that the runtime asks of a device. Each result is 0 for success.
#pragma once

#include <cstdint>
#include <optional>

namespace kernspect::hip {

inline constexpr int kReadable = 1;
inline constexpr int kWritable = 2;
inline constexpr uint32_t kCapabilityLanes = 1;
inline constexpr uint32_t kCapabilityWarps = 2;
inline constexpr uint32_t kCapabilityCores = 3;
inline constexpr uint32_t kCapabilityMemorySize = 5;
inline constexpr uint32_t kCapabilityLocalMemorySize = 6;
inline constexpr uint32_t kCapabilityIsa = 7;
inline constexpr uint64_t kIsaAtomics = 1;
inline constexpr uint64_t kIsaZicond = uint64_t{1} << 37;
inline constexpr uint32_t kIsaWidthShift = 30;  // of two bits: a register has 16 << that many

// What stopped a run, where a device can tell.
struct Trap {
  enum class Kind : uint8_t { Read, Write, Jump, Instruction, Lost };

  Kind kind = Kind::Lost;
  uint64_t address = 0;
  bool is_at_once = true;  // or else it was found after the run, so the thread is not known
};

// The handles are a device's or a buffer's.
struct VortexApi {
  int (*dev_open)(void** device);
  int (*dev_close)(void* device);
  int (*dev_caps)(void* device, uint32_t capability, uint64_t* value);
  int (*mem_alloc)(void* device, uint64_t size, int access, void** buffer);
  int (*mem_access)(void* buffer, uint64_t offset, uint64_t size, int access);
  int (*mem_address)(void* buffer, uint64_t* address);
  int (*mem_free)(void* buffer);
  int (*copy_to_dev)(void* buffer, const void* from, uint64_t offset, uint64_t size);
  int (*copy_from_dev)(void* to, void* buffer, uint64_t offset, uint64_t size);
  int (*upload_kernel_bytes)(void* device, const void* vxbin, uint64_t size, void** buffer);
  int (*start)(void* device, void* image, void* arguments);
  int (*ready_wait)(void* device, uint64_t milliseconds);

  // No part of Vortex's API, and null for its drivers.
  std::optional<Trap> (*last_trap)(void* device);
  void (*set_pointer_size)(void* device, uint32_t size);  // Requires: no image has been started.
};

// From libvortex.so, which loads the driver that VORTEX_DRIVER names.
VortexApi load_vortex_library();

// The built-in driver, whose pointers have `pointer_size` bytes. Its functions may throw.
VortexApi qemu_driver(uint32_t pointer_size);

}  // namespace kernspect::hip
