// The host and the device share no memory, yet HIP has memory that both can use. We keep a copy on each side,
// send the host's before every launch, and afterwards bring back what the kernel changed.
//
// Where we can, both copies have the same address, so that a pointer into them means the same on both sides
// wherever it is stored. That holds for hipMallocManaged, hipHostMalloc and most __managed__ variables. It
// cannot hold for memory that the program registered, whose address we do not choose, or for a variable that
// has two layouts, as `struct { int n; long sum; }` has on RV32. A pointer into those is translated when it
// crosses in an argument or a variable.
#pragma once

#include "hip/runtime/vortex_device.hpp"

namespace kernspect::hip {

// Memory of the host that kernels can use, and that outlives hipDeviceReset if it is a variable's.
struct Mirror {
  uint64_t address = 0;  // on the host
  uint64_t size = 0;
  const DeviceVariable* variable = nullptr;  // null for memory that the program registered
  unsigned flags = 0;                        // with which it was registered
  bool has_one_address = false;
  uint64_t device_address = 0;  // 0 until a kernel may need it
};

// The mirror that the host's `address` is in, or just at the end of. Null if there is none.
const Mirror* find_mirror(uint64_t address);

// Returns the memory in which the host keeps `variable`, which starts as zeros if this call makes it.
void* mirror_variable(const DeviceVariable& variable);

// Frees what `image` has on the device, and the host's copies of its variables.
void unload_image(const DeviceImage& image);

void register_memory(uint64_t address, uint64_t size, unsigned flags);
void unregister_memory(uint64_t address);

// The device calls these when it has opened, before it allocates anything, and when it has closed.
void reserve_mirrors(VortexDevice& device);
void reset_mirrors();

// An address that is in no mirror stays as it is. The first throws for a field that has two sizes.
uint64_t to_device_address(uint64_t address, VortexDevice& device);
uint64_t to_host_address(uint64_t address);

// apply_move, which also translates a pointer into a mirror.
void convert_field(const Move& move, Toward toward, const uint8_t* from, uint8_t* to, VortexDevice& device);

// The same for `count` whole elements of a variable. Throws if it cannot cross.
void convert_elements(const VariablePlan& plan, uint64_t count, Toward toward, const uint8_t* from,
                      uint8_t* to, VortexDevice& device);

// Sends all such memory to the device, for one launch. Throws, by name, if a value does not fit there.
class SharedMemory {
 public:
  explicit SharedMemory(VortexDevice& device);

  // Bytes that the kernel left alone stay as they are, since another thread of the host may be filling them.
  void bring_back();

 private:
  struct Sent {
    uint8_t* on_host = nullptr;
    uint64_t device_address = 0;
    const VariablePlan* plan = nullptr;  // null if the bytes are copied as they are
    std::vector<uint8_t> bytes = {};     // in the device's layout
  };

  void send_bytes(uint64_t address, uint64_t device_address, uint64_t size);
  void send_variable(const Mirror& mirror);
  void bring_back_fields(const Sent& sent, Bytes after);

  VortexDevice& device_;
  std::vector<Sent> sent_;
};

}  // namespace kernspect::hip
