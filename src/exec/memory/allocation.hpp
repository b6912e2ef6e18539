// One range of addresses that kernels may use, and the host's memory behind it.
#pragma once

#include <atomic>
#include <memory>
#include <string>

namespace kernspect::exec {

struct FreeMemory {
  size_t padding = 0;  // before the memory, to align it

  void operator()(uint8_t* memory) const { std::free(memory - padding); }
};

using HostMemory = std::unique_ptr<uint8_t, FreeMemory>;

inline constexpr size_t kCacheLineBytes = 64;

// Returns zeroed memory that is aligned to a cache line, with at least a word to spare at its end. Pages that
// are never touched cost nothing. Throws if there is no room.
HostMemory allocate_zeroed(uint64_t size);

// Throws unless the device's limit leaves room for `size` bytes beside those in use.
void require_room(uint64_t size, uint64_t in_use);

// All that a message needs to know of an allocation.
struct Extent {
  enum class Kind : uint8_t { Buffer, Borrowed, Variable, Constant, Heap, Mapped };

  uint64_t start = 0;
  uint64_t size = 0;
  Kind kind = Kind::Buffer;
  bool is_read_only = false;
  std::string name = {};  // of a variable

  bool holds(uint64_t address, uint64_t bytes) const {
    return address - start <= size && bytes <= size - (address - start);
  }

  // Returns how far `address` lies outside the extent. That is 0 within it, and 1 for the first byte past it.
  uint64_t distance_to(uint64_t address) const {
    if (address < start) return start - address;
    return address - start < size ? 0 : address - start - size + 1;
  }
};

// Its memory lasts until the last pointer to it goes, so a thread that is in the middle of an access to it
// comes to no harm when another releases it.
struct Allocation : Extent {
  uint8_t* host = nullptr;
  HostMemory owned;                    // null if it is borrowed or mapped
  std::shared_ptr<const void> keeper;  // of the memory of one that is mapped
  std::atomic<bool> is_live = true;

  // The check of uninitialised memory keeps one bit here for each bit of the allocation, and sets it once
  // that has been written. The pointer is null if all count as written. It gets its value before any kernel
  // can reach the allocation.
  mutable HostMemory defined;
};

using AllocationPtr = std::shared_ptr<const Allocation>;

}  // namespace kernspect::exec
