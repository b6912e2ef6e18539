// Memory as one block sees it: its own shared and local memory, and the device's.
#pragma once

#include "exec/state/launch.hpp"
#include "exec/state/registers.hpp"

namespace kernspect::exec {

enum class Access : uint8_t { Read, Write, Modify };

// A range of addresses in one state space, and where the host has it.
struct Window {
  uint64_t start = 0;
  uint64_t size = 0;
  uint8_t* host = nullptr;

  bool operator==(const Window&) const = default;
};

// The shared memory that a GPU sets aside for the system, which cooperative groups use. It lies far
// from the kernel's own, so that an overrun of that is still caught.
inline constexpr uint64_t kReservedSharedStart = uint64_t{1} << 24;
inline constexpr uint64_t kReservedSharedBytes = 1024;

// What cvta.to makes of a pointer into another space, whose own low bits could pass for a good address.
inline constexpr uint64_t kNowhere = 0x7f00'0000;

// Shared and local addresses are 32 bits wide, whatever register holds them.
constexpr bool has_short_addresses(ptx::Space space) {
  return space == ptx::Space::Shared || space == ptx::Space::Local;
}

class BlockMemory {
 public:
  BlockMemory(Launch& launch, const Registers& registers, uint32_t lanes);

  // Shared memory starts as zeros, so that results do not depend on which thread ran which block.
  void start_block();

  // The window around `address` in which `lane` may do `access`. It is empty if there is none.
  Window find(ptx::Space space, uint64_t address, Access access, uint32_t lane);

  // Throws a Fault unless the access is within bounds and aligned to its size.
  uint8_t* resolve(ptx::Space space, uint64_t address, uint64_t size, Access access, uint32_t lane) {
    return resolve(space, address, size, size, access, lane);
  }
  uint8_t* resolve(ptx::Space space, uint64_t address, uint64_t size, uint64_t alignment, Access access,
                   uint32_t lane);

  Window shared() const { return {0, shared_size_, shared_.get()}; }

  // Unchecked.
  uint8_t* local(uint32_t lane) const { return local_.get() + lane * local_stride_; }

 private:
  Window find_allocation(ptx::Space space, uint64_t start, Access access);
  Fault explain(ptx::Space space, uint64_t address, uint64_t size, uint64_t alignment, Access access,
                uint32_t lane);
  std::string describe_place(ptx::Space space, uint64_t start) const;

  Launch& launch_;
  const Registers& registers_;
  uint64_t shared_size_;
  uint64_t local_stride_;
  HostMemory shared_;
  HostMemory local_;
  HostMemory reserved_ = allocate_zeroed(kReservedSharedBytes);
};

// BlockMemory::resolve for the lanes of one operation, which mostly stay within one window.
class NearbyAccesses {
 public:
  NearbyAccesses(BlockMemory& memory, ptx::Space space, Access access)
      : memory_(memory), space_(space), access_(access) {}

  uint8_t* resolve(uint64_t address, uint64_t size, uint64_t alignment, uint32_t lane) {
    const uint64_t offset = address - window_.start;
    if (offset < window_.size && size <= window_.size - offset && (offset & (alignment - 1)) == 0)
      return window_.host + offset;
    uint8_t* host = memory_.resolve(space_, address, size, alignment, access_, lane);
    // The other spaces may lead to a lane's own memory.
    if (space_ == ptx::Space::Shared || space_ == ptx::Space::Global)
      window_ = memory_.find(space_, address, access_, lane);
    return host;
  }

 private:
  BlockMemory& memory_;
  ptx::Space space_;
  Access access_;
  Window window_;
};

}  // namespace kernspect::exec
