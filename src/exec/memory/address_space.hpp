// The table of one device's allocations.
//
// Those that the device owns never overlap, and an address is not given out again until all others have been,
// so a stale pointer stays a fault. Those that it borrows are the host's, and may touch or overlap, as slices
// of one array do. Each keeps its own extent and its own read-only flag.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "base/process.hpp"
#include "exec/memory/addresses.hpp"
#include "exec/memory/allocation.hpp"
#include "exec/memory/texture.hpp"

namespace kernspect::exec {

// Safe to share between threads.
class AddressSpace {
 public:
  AddressSpace();

  // Allocates zeroed memory that the device owns. `extent` describes it, but its start is chosen here. Throws
  // if there is no room.
  AllocationPtr allocate(Extent extent, uint64_t alignment = 1);

  // Does the same at an address that the host can use too, as a __managed__ variable needs.
  AllocationPtr allocate_for_both(Extent extent, uint64_t alignment);

  // Frees the allocation that starts at `address`. Returns false if the device owns none there, or if it is
  // of the wrong kind: a kernel's free() releases only blocks of the heap, and nothing else releases those.
  bool release(uint64_t address, bool is_kernel_free);

  // Reserves a range of the device's addresses for map(), and returns its start.
  uint64_t reserve(uint64_t size, uint64_t alignment);

  // Makes `extent` lead to `host`. Its start is within a reserved range, or else is `host` itself.
  AllocationPtr map(Extent extent, uint8_t* host, std::shared_ptr<const void> keeper);

  // Ends any allocation, unless it has ended already.
  void unmap(const Allocation& allocation);

  // Lets kernels use the host's `memory` until end_loan(). Equal loans are one allocation, which lives until
  // each has ended.
  void borrow(void* memory, uint64_t size, bool is_read_only);
  void end_loan(uint64_t address, uint64_t size, bool is_read_only);

  // Serves a kernel's malloc(). Returns 0 if the heap is full.
  uint64_t allocate_on_heap(uint64_t size);

  // Gives the heap room for blocks that come to `bytes` in all. It never shrinks.
  void grow_heap(uint64_t bytes);

  // Frees every block that kernels have taken. Requires: no launch is running.
  void empty_heap();

  // Returns the live allocations that hold `address`, or end at it.
  std::vector<AllocationPtr> find(uint64_t address) const;

  struct Neighbour {
    Extent extent;
    bool is_live = true;
  };

  // Returns the allocation that a bad address has most likely strayed from, which may be one that was
  // released not long ago. This looks at every allocation, so it is for messages only.
  std::optional<Neighbour> nearest(uint64_t address) const;

  // Returns how many allocations have ended. While that stays the same, all that find() has given is live.
  uint64_t releases() const { return releases_.load(std::memory_order_acquire); }

  TextureTable textures;

 private:
  // Sizes are grouped by their highest bit. Within one group, all that can reach an address start shortly
  // before it, however the allocations overlap.
  struct Key {
    uint32_t size_class = 0;
    uint64_t start = 0;
    uint64_t size = 0;
    bool is_read_only = false;

    static Key of(uint64_t start, uint64_t size, bool is_read_only);
    auto operator<=>(const Key&) const = default;
  };

  struct Entry {
    std::shared_ptr<Allocation> allocation;
    uint64_t loans = 0;
  };

  using Table = std::map<Key, Entry>;

  std::vector<AllocationPtr> touching(uint64_t first, uint64_t last) const;
  uint64_t choose_start(uint64_t size, uint64_t alignment) const;
  AllocationPtr add(Extent extent, uint64_t alignment, HostMemory memory);
  Table::iterator remove(Table::iterator entry);

  mutable ForkSafeMutex mutex_;
  Table table_;
  std::deque<Extent> released_;  // the latest, oldest first
  std::atomic<uint64_t> releases_ = 0;
  uint64_t owned_bytes_ = 0;  // of live buffers and variables
  uint64_t heap_bytes_ = 0;
  uint64_t heap_limit_ = uint64_t{64} << 20;
};

}  // namespace kernspect::exec
