// The allocations that a program has made through CUDA, with who made them.
//
// The address space knows only where memory is, which is all that a kernel needs. A record here adds what
// kind it is, which decides how copies behave and what may free it, and the calls that a finding names.
// Variables and blocks from a kernel's malloc have no record.
#pragma once

#include <deque>
#include <map>

#include "dropin/core/call_site.hpp"
#include "dropin/core/refusal.hpp"
#include "exec/check/checker.hpp"

namespace kernspect::dropin {

enum class MemoryKind : uint8_t {
  Device,
  Managed,
  Pinned,
  Registered,
  OfGraph,   // It has an address from when its node is made, and memory only between that node and a free.
  Virtual,   // mapped with cuMemMap
  Imported,  // from another process
  ImportedFromPool,
};

// How much of one pool, or of the memory of graphs, is in use.
struct Usage {
  std::atomic<uint64_t> now = 0;
  std::atomic<uint64_t> highest = 0;
};

struct MemoryRecord {
  Address start = 0;
  uint64_t size = 0;
  MemoryKind kind = MemoryKind::Device;
  uint32_t flags = 0;
  Handle context = nullptr;  // whose end frees it, if any
  std::shared_ptr<Usage> usage = {};
  std::optional<ShareableHandle> shared = {};

  // These are filled in for the caller.
  uint64_t id = 0;
  CallSite made = {};
  std::optional<CallSite> freed = {};  // from the call on, which in a stream comes before the free itself
  exec::AllocationPtr allocation = {};
};

// Bytes that stay where they are for as long as this is held.
struct HeldBytes {
  exec::AllocationPtr allocation;
  uint8_t* bytes = nullptr;
};

// Safe to share between threads.
class Memory {
 public:
  // `checker` may be null.
  Memory(std::shared_ptr<exec::AddressSpace> space, exec::Checker* checker);

  exec::AddressSpace& space() const { return *space_; }
  uint64_t total() const { return total_; }
  uint64_t available() const;

  // Makes new memory of a kind from Device to Pinned, or only the address of one of a graph.
  Address allocate(MemoryRecord record);

  // Records memory that exists already at `host`, and which the device sees at the record's start.
  void adopt(MemoryRecord record, uint8_t* host, std::shared_ptr<const void> keeper,
             bool is_read_only = false);

  // Gives device memory other bytes, with the same content. Requires: no work is using it.
  void move(Address start, uint8_t* host, std::shared_ptr<const void> keeper, const ShareableHandle& shared);

  // Freeing has two steps, between which the work that comes before it runs. The first refuses what is not
  // the start of a live allocation of one of those kinds.
  void begin_free(Address address, std::initializer_list<MemoryKind> kinds);
  void end_free(Address address);
  void free_all_of(Handle context);

  // Gives the address of a graph's allocation its memory. Returns false if that is still there from an
  // earlier launch.
  bool bring_to_life(Address address);
  bool is_alive(Address address) const;

  struct Summary {
    Address start = 0;
    uint64_t size = 0;
    MemoryKind kind = MemoryKind::Device;
    uint32_t flags = 0;
    uint64_t id = 0;
    Handle context = nullptr;
    std::optional<ShareableHandle> shared = {};
  };

  // Returns the allocation that holds `address`, whether or not it has a record.
  std::optional<Summary> find(Address address) const;
  bool overlaps(Address start, uint64_t size) const;

  // Returns the type of the memory at `address`. An address of the device's counts as such even if nothing is
  // there.
  MemoryType type_of(Address address) const;

  // Both refuse, with a finding, unless the bytes lie in one allocation. The first is for work that will run
  // later, so a graph's memory need not be alive yet. `what` is as in "a copy reads".
  void check(Address address, uint64_t size, bool writes, std::string_view what) const;
  HeldBytes hold(Address address, uint64_t size, bool writes, std::string_view what) const;

  std::optional<AllocationHistory> history_of(Address start) const;

  // Returns who made each allocation that the program has yet to free, and its size. A null context means
  // all.
  std::vector<std::pair<CallSite, uint64_t>> unfreed(Handle context) const;

 private:
  const MemoryRecord* record_at(Address address) const;
  exec::AllocationPtr allocate_for_both(uint64_t size);
  void add(MemoryRecord record);
  void count(const MemoryRecord& record, bool is_taken);
  [[noreturn]] void refuse_range(Address address, uint64_t size, std::string_view what) const;
  [[noreturn]] void refuse_free(Address address) const;

  std::shared_ptr<exec::AddressSpace> space_;
  exec::Checker* checker_;
  uint64_t total_;
  mutable std::mutex mutex_;
  std::map<Address, MemoryRecord> records_;
  std::deque<MemoryRecord> freed_;  // the latest, oldest first
  uint64_t in_use_ = 0;
  uint64_t last_id_ = 0;
};

}  // namespace kernspect::dropin
