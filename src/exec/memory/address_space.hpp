// The CPU device's memory. An address is an allocation's number in the high bits and an offset in
// the low 40, so one comparison checks an access, and no stray offset reaches another buffer.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace kernspect::exec {

inline constexpr uint32_t kOffsetBits = 40;
inline constexpr uint64_t kLargestAllocation = uint64_t{1} << (kOffsetBits - 1);

// Where generic addresses find the other state spaces.
inline constexpr uint64_t kSharedWindow = uint64_t{1} << kOffsetBits;
inline constexpr uint64_t kLocalWindow = uint64_t{2} << kOffsetBits;
inline constexpr uint64_t kParameterWindow = uint64_t{3} << kOffsetBits;
inline constexpr uint64_t kFunctionWindow = uint64_t{4} << kOffsetBits;
inline constexpr uint64_t kFunctionWindowBytes = uint64_t{11} << kOffsetBits;

// The start of the allocation that `address` is in, or just before.
constexpr uint64_t nearest_start(uint64_t address) {
  return (address + kLargestAllocation) >> kOffsetBits << kOffsetBits;
}

struct FreeMemory {
  size_t padding = 0;  // before the memory, to align it

  void operator()(uint8_t* memory) const { std::free(memory - padding); }
};

using HostMemory = std::unique_ptr<uint8_t, FreeMemory>;

inline constexpr size_t kCacheLineBytes = 64;

// Aligned to a cache line. Pages that are never touched cost nothing. Throws if there is no room.
HostMemory allocate_zeroed(uint64_t size);

struct Allocation {
  enum class Kind : uint8_t { Buffer, Variable, Constant, Heap };

  uint8_t* host = nullptr;
  uint64_t size = 0;
  Kind kind = Kind::Buffer;
  bool is_read_only = false;
  std::string name = {};  // of a variable
};

// Safe to share between threads.
class AddressSpace {
 public:
  AddressSpace();

  // With no `host` memory, it gets zeroed memory of its own.
  uint64_t add(Allocation allocation);

  // False unless `address` starts a live allocation, which for a kernel's free() must be of the heap.
  bool release(uint64_t address, bool is_kernel_free);

  // A kernel's malloc(): 0 once the heap is full.
  uint64_t allocate_on_heap(uint64_t size);

  // Frees every block that kernels have taken. Requires: no launch is running.
  void empty_heap();

  struct Entry {
    Allocation allocation;
    std::atomic<bool> is_live = false;
    HostMemory owned;
  };

  // Null if nothing ever started at `start`. Takes no lock.
  const Entry* find(uint64_t start) const;

  // How many allocations have ended. While it stays the same, so does all that `find` has said.
  uint64_t releases() const { return releases_; }

  // While one exists, released memory is kept, since another thread may be in the middle of using it.
  class Pin {
   public:
    explicit Pin(AddressSpace& space);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

   private:
    AddressSpace& space_;
    uint64_t ticket_;
  };

 private:
  static constexpr uint32_t kChunkSize = 1024;
  static constexpr uint32_t kChunks = 4096;

  Entry& entry_of(uint32_t number) const { return chunks_[number / kChunkSize][number % kChunkSize]; }
  uint64_t add_locked(Allocation allocation, HostMemory owned);
  void collect();

  std::mutex mutex_;
  std::vector<std::unique_ptr<Entry[]>> chunks_;
  std::atomic<uint32_t> count_;
  std::atomic<uint64_t> releases_ = 0;
  std::deque<uint32_t> reusable_;  // oldest first, so that a stale pointer stays invalid for long

  std::set<uint64_t> pins_;
  uint64_t next_ticket_ = 0;
  std::deque<std::pair<uint64_t, uint32_t>> retired_;  // by the first ticket that cannot have seen it

  uint64_t owned_bytes_ = 0;  // of live buffers and variables
  uint64_t heap_bytes_ = 0;
  std::map<uint64_t, std::vector<HostMemory>> spare_heap_blocks_;  // by capacity
};

}  // namespace kernspect::exec
