// Memory as one block sees it: its own shared and local memory, and the device's.
//
// Every access is checked against a window, which is a range of addresses that it may use. Each access in the
// code keeps the last window that served it, so the usual check is one comparison and takes no lock. On a
// miss it looks at the allocations that its origin leads to, and only an access with no origin searches
// further.
#pragma once

#include <set>

#include "exec/state/launch.hpp"
#include "exec/state/registers.hpp"

namespace kernspect::exec {

enum class Access : uint8_t { Read, Write, Modify };

// One access in the code.
struct Site {
  ptx::Space space = ptx::Space::Generic;
  Access access = Access::Read;
  uint32_t origin = 0;  // into Program::origins

  static Site of(const Op& op, Access access) { return {op.space, access, op.origin}; }
};

// A range of addresses in one state space, and where the host has it.
struct Window {
  uint64_t start = 0;
  uint64_t size = 0;
  uint8_t* host = nullptr;

  bool holds(uint64_t address, uint64_t bytes) const {
    return address - start < size && bytes <= size - (address - start);
  }
  bool operator==(const Window&) const = default;
};

// An access that has landed in another allocation than its pointer came from, which may be meant.
struct Stray {
  uint32_t origin = 0;
  uint32_t lane = 0;
  std::string message;
};

// An aligned word, of which some bytes may lie outside their allocation.
struct PartialWord {
  uint8_t* host = nullptr;
  uint32_t outside = 0;  // the bits of those bytes
};

class BlockMemory {
 public:
  BlockMemory(Launch& launch, const Registers& registers, const Cluster& cluster, uint32_t rank,
              uint32_t lanes, std::function<void(Stray)> on_stray);

  // Shared memory starts as zeros, so that results do not depend on which thread ran which block.
  void start_block();

  // Lets go of all allocations if any has been released, so that their memory can be freed. The windows and
  // pointers that were given out before are then invalid. It is called between operations.
  void refresh() {
    if (launch_.memory.releases() != generation_ || audit_) forget();
  }

  // The result changes whenever refresh() has let go.
  uint64_t generation() const { return generation_; }

  // Returns the window that last served the access with that origin, or an empty one.
  const Window& last_window(uint32_t origin) const { return kept_[origin]; }

  // Returns the window around `address` that serves every lane. It is empty if there is none, as for local
  // memory.
  Window common_window(const Site& site, uint64_t address);

  // Returns where the host has these bytes. The result is null unless the access is aligned, and within an
  // allocation that it may use.
  uint8_t* try_resolve(const Site& site, uint64_t address, uint64_t size, uint64_t alignment, uint32_t lane);

  // Does what try_resolve() does more quickly, but succeeds only for a load or store in the lane's own local
  // memory.
  uint8_t* try_local(const Site& site, uint64_t address, uint64_t size, uint32_t lane) const {
    if (site.space != ptx::Space::Local && site.space != ptx::Space::Generic) return nullptr;
    const uint64_t offset = site.space == ptx::Space::Local ? address : address - kLocalWindow;
    const Window own{0, registers_.row<uint32_t>(launch_.program.stack_top)[lane]};
    return own.holds(offset, size) && (offset & (size - 1)) == 0 ? local(lane) + offset : nullptr;
  }

  // Returns where the host has these bytes. Throws a Fault unless the access is within bounds and aligned.
  uint8_t* resolve(const Site& site, uint64_t address, uint64_t size, uint64_t alignment, uint32_t lane);
  uint8_t* resolve(const Site& site, uint64_t address, uint64_t size, uint32_t lane) {
    return resolve(site, address, size, size, lane);
  }

  // A GPU has few atomics narrower than a word, so libraries update a byte or a short through the aligned
  // word around it. This allows such a word as long as one of its bytes is within bounds.
  PartialWord resolve_word(const Site& site, uint64_t address, uint32_t lane);

  // Requires: the access is not allowed.
  Fault explain(const Site& site, uint64_t address, uint64_t size, uint64_t alignment, uint32_t lane);

  Window own_shared() const { return {0, shared_size_, shared_.get()}; }

  // Returns own_shared(), or an empty window during an audit.
  Window shared() const { return audit_ ? Window{} : own_shared(); }

  // Returns the start of a lane's local memory. The caller must check what it reaches from there.
  uint8_t* local(uint32_t lane) const { return local_.get() + lane * local_stride_; }

  // What a block did to shared and global memory while it was watched.
  struct Footprint {
    bool has_changed_memory = false;
    bool has_used_allocations = false;
  };

  // Until the audit ends, no common window is given out, so that every access is seen.
  void start_audit() { audit_ = std::make_unique<Audit>(); }
  Footprint end_audit();

 private:
  struct Audit {
    Footprint footprint;
    std::vector<std::pair<uint8_t*, std::string>> before;  // of what the current operation may write
  };

  struct ByStart {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard library names it
    bool operator()(const AllocationPtr& a, const AllocationPtr& b) const {
      return std::tie(a->start, a) < std::tie(b->start, b);
    }
    bool operator()(const AllocationPtr& a, uint64_t b) const { return a->start < b; }
    bool operator()(uint64_t a, const AllocationPtr& b) const { return a < b->start; }
  };

  void forget();
  Window find(const Site& site, uint64_t address, uint64_t size, uint32_t lane);
  Window find_shared(const Site& site, uint64_t address);
  Window window_in_shared(uint64_t start, uint64_t address);
  Window find_allocation(const Site& site, uint64_t address, uint64_t size);
  const Reach& reach_of(uint32_t origin);
  AllocationPtr search(const Site& site, uint64_t address, uint64_t size) const;
  AllocationPtr search_or_ask(const Site& site, uint64_t address, uint64_t size, const Reach& reach) const;
  Window keep(const Site& site, const AllocationPtr& allocation, const Window& window);
  Window keep(const Site& site, const Window& window);
  uint8_t* enter(const Site& site, const Window& window, uint64_t address, uint64_t size);

  Launch& launch_;
  const Registers& registers_;
  const Cluster& cluster_;
  const uint32_t rank_;
  std::function<void(Stray)> on_stray_;
  uint64_t shared_size_;
  uint64_t local_stride_;
  HostMemory shared_;
  HostMemory local_;
  HostMemory reserved_;  // null until it is used

  uint64_t generation_;
  std::vector<Window> kept_;                 // by origin
  std::set<AllocationPtr, ByStart> in_use_;  // all that windows of this generation lead to
  std::optional<uint32_t> last_origin_;
  Reach last_reach_;
  std::unique_ptr<Audit> audit_;
};

// Speeds up BlockMemory::resolve for the lanes of one operation, which mostly stay within one window.
class NearbyAccesses {
 public:
  NearbyAccesses(BlockMemory& memory, const Site& site) : memory_(memory), site_(site) {}

  // Returns null unless the access is aligned and within the last window.
  uint8_t* try_resolve(uint64_t address, uint64_t size, uint64_t alignment) const {
    const bool is_good = window_.holds(address, size) && (address & (alignment - 1)) == 0;
    return is_good ? window_.host + (address - window_.start) : nullptr;
  }

  void move_to(uint64_t address) { window_ = memory_.common_window(site_, address); }

  uint8_t* resolve(uint64_t address, uint64_t size, uint64_t alignment, uint32_t lane) {
    if (uint8_t* host = try_resolve(address, size, alignment)) return host;
    uint8_t* host = memory_.resolve(site_, address, size, alignment, lane);
    move_to(address);
    return host;
  }

 private:
  BlockMemory& memory_;
  Site site_;
  Window window_;
};

}  // namespace kernspect::exec
