#include "exec/state/block_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "exec/state/bad_access.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {
namespace {

using ptx::Space;

bool allows(const Allocation& allocation, const Site& site, uint64_t address, uint64_t size) {
  return allocation.holds(address, size) && allocation.is_live && is_in_space(allocation, site.space) &&
         (site.access == Access::Read || !allocation.is_read_only);
}

Window window_on(const Allocation& allocation) {
  return {allocation.start, allocation.size, allocation.host};
}

// Returns the window on a part of an allocation. For a view with gaps, that is the run of elements around
// `address`, and it is empty if `address` is in a gap.
Window window_on(const Allocation& allocation, const Part& part, uint64_t address) {
  if (part.passed == nullptr) return window_on(allocation);
  const StridedView& view = part.passed->view;
  const auto [offset, size] = view.has_gaps() ? view.run_at(address - part.start).value_or(StridedView::Run{})
                                              : StridedView::Run{0, part.passed->size};
  return {part.start + offset, size, allocation.host + (part.start + offset - allocation.start)};
}

// A function's parameters are in its frame, and the kernel's have a window of their own.
bool is_local(Space space, uint64_t address) {
  if (space == Space::Generic) return window_around(address) == kLocalWindow;
  return space == Space::Local || (space == Space::Param && window_around(address) == 0);
}

uint64_t in_its_space(const Site& site, uint64_t address) {
  return has_short_addresses(site.space) ? static_cast<uint32_t>(address) : address;
}

// Copies bytes with atomic loads, since the host or another launch may be storing the very flag that an
// audited block waits for.
std::string snapshot(uint8_t* host, size_t size) {
  std::string bytes(size, 0);
  for (size_t i = 0; i < size; ++i)
    bytes[i] = static_cast<char>(std::atomic_ref(host[i]).load(std::memory_order_relaxed));
  return bytes;
}

}  // namespace

BlockMemory::BlockMemory(Launch& launch, const Registers& registers, const Cluster& cluster, uint32_t rank,
                         uint32_t lanes, std::function<void(Stray)> on_stray)
    : launch_(launch),
      registers_(registers),
      cluster_(cluster),
      rank_(rank),
      on_stray_(std::move(on_stray)),
      shared_size_(launch.program.static_shared + launch.shape.dynamic_shared),
      local_stride_(launch.program.local_stride()),
      shared_(allocate_zeroed(shared_size_)),
      local_(allocate_zeroed(local_stride_ * lanes)),
      generation_(launch.memory.releases()),
      kept_(launch.program.origins.size()) {}

void BlockMemory::start_block() {
  if (shared_size_ != 0) std::memset(shared_.get(), 0, shared_size_);
}

void BlockMemory::forget() {
  if (audit_) {
    for (const auto& [host, bytes] : std::exchange(audit_->before, {}))
      audit_->footprint.has_changed_memory |= snapshot(host, bytes.size()) != bytes;
  }
  const uint64_t releases = launch_.memory.releases();
  if (std::exchange(generation_, releases) == releases) return;
  std::ranges::fill(kept_, Window{});
  in_use_.clear();
}

BlockMemory::Footprint BlockMemory::end_audit() {
  forget();
  return std::exchange(audit_, nullptr)->footprint;
}

// Looks among all allocations for one that allows the access. Those that this block has used already come
// first, since they can be searched without a lock.
AllocationPtr BlockMemory::search(const Site& site, uint64_t address, uint64_t size) const {
  const auto after = in_use_.upper_bound(address);
  if (after != in_use_.begin() && allows(**std::prev(after), site, address, size)) return *std::prev(after);
  for (const AllocationPtr& allocation : launch_.memory.find(address)) {
    if (allows(*allocation, site, address, size)) return allocation;
  }
  return nullptr;
}

AllocationPtr BlockMemory::search_or_ask(const Site& site, uint64_t address, uint64_t size,
                                         const Reach& reach) const {
  if (AllocationPtr found = search(site, address, size)) return found;
  return launch_.found.ask_for(address, reach.allocations) ? search(site, address, size) : nullptr;
}

Window BlockMemory::keep(const Site& site, const AllocationPtr& allocation, const Window& window) {
  in_use_.insert(allocation);
  if (launch_.control.uses != nullptr) {
    const std::lock_guard lock(launch_.mutex);
    BufferUse& use = (*launch_.control.uses)[allocation->start];
    use.was_read |= site.access != Access::Write;
    use.was_written |= site.access != Access::Read;
  }
  return keep(site, window);
}

// Remembers `window` for the next access at `site`. Nothing is kept for origin 0, which serves many accesses
// that may do different things with their windows.
Window BlockMemory::keep(const Site& site, const Window& window) {
  if (site.origin != 0) kept_[site.origin] = window;
  return window;
}

Window BlockMemory::find_allocation(const Site& site, uint64_t address, uint64_t size) {
  if (audit_) audit_->footprint.has_used_allocations = true;
  if (kept_[site.origin].holds(address, size)) return kept_[site.origin];
  const Reach& reach = reach_of(site.origin);
  for (size_t i = 0; i < reach.allocations.size(); ++i) {
    const AllocationPtr& allocation = reach.allocations[i];
    if (!allows(*allocation, site, address, size)) continue;
    const Window window = window_on(*allocation, reach.parts[i], address);
    if (window.holds(address, size)) return keep(site, allocation, window);
  }
  const AllocationPtr found = reach.allocations.empty() ? search_or_ask(site, address, size, reach) : nullptr;
  return found ? keep(site, found, window_on(*found)) : Window{};
}

// An access to a view with gaps asks for each run, so the last answer is kept.
const Reach& BlockMemory::reach_of(uint32_t origin) {
  if (last_origin_ != origin) last_reach_ = launch_.pointers.reach_of(origin);
  last_origin_ = origin;
  return last_reach_;
}

// Returns a window on this block's shared memory, or on its reserved part if `address` is there. `start` is
// the address at which the access sees shared memory begin.
Window BlockMemory::window_in_shared(uint64_t start, uint64_t address) {
  if (address - start - kReservedSharedStart >= kReservedSharedBytes)
    return {start, shared_size_, shared_.get()};
  if (!reserved_) reserved_ = allocate_zeroed(kReservedSharedBytes);
  return {start + kReservedSharedStart, kReservedSharedBytes, reserved_.get()};
}

// A window on another block is not kept, since that block may exit.
Window BlockMemory::find_shared(const Site& site, uint64_t address) {
  const uint32_t rank = rank_in(address);
  const uint64_t start = (site.space == Space::Generic ? kSharedWindow : 0) + start_of_rank(rank);
  if (rank == rank_) return keep(site, window_in_shared(start, address));
  if (rank >= cluster_.size() || cluster_.block(rank).scheduler.is_finished()) return {};
  return cluster_.block(rank).memory.window_in_shared(start, address);
}

// Returns the window that should hold the access. If it does not, no other window of this block does either.
Window BlockMemory::find(const Site& site, uint64_t address, uint64_t size, uint32_t lane) {
  const uint64_t start = has_short_addresses(site.space) ? 0 : window_around(address);
  const bool is_generic = site.space == Space::Generic;
  if (site.space == Space::Shared) return window_in_shared(0, address);
  if (site.space == Space::ClusterShared || (is_generic && start == kSharedWindow))
    return find_shared(site, address);
  if (site.space == Space::Param && site.access == Access::Read &&
      address - kShortParameters < kShortParameterBytes) {
    const std::vector<uint8_t>& bytes = launch_.arguments.bytes;
    return {kShortParameters, bytes.size(), const_cast<uint8_t*>(bytes.data())};
  }
  if (is_local(site.space, address)) {
    if (site.access == Access::Modify) return {};
    return {start, registers_.read(launch_.program.stack_top, lane), local(lane)};
  }
  if (start == kParameterWindow && (is_generic || site.space == Space::Param) &&
      site.access == Access::Read) {
    const std::vector<uint8_t>& bytes = launch_.arguments.bytes;
    return keep(site, Window{start, bytes.size(), const_cast<uint8_t*>(bytes.data())});
  }
  return site.space == Space::Param ? Window{} : find_allocation(site, address, size);
}

Window BlockMemory::common_window(const Site& site, uint64_t address) {
  return audit_ || is_local(site.space, address) ? Window{} : find(site, address, 1, 0);
}

uint8_t* BlockMemory::enter(const Site& site, const Window& window, uint64_t address, uint64_t size) {
  uint8_t* host = window.host + (address - window.start);
  if (audit_ && site.access != Access::Read && !is_local(site.space, address))
    audit_->before.emplace_back(host, snapshot(host, size));
  return host;
}

uint8_t* BlockMemory::try_resolve(const Site& site, uint64_t address, uint64_t size, uint64_t alignment,
                                  uint32_t lane) {
  address = in_its_space(site, address);
  if ((address & (alignment - 1)) != 0) return nullptr;
  const Window window = find(site, address, size, lane);
  return window.holds(address, size) ? enter(site, window, address, size) : nullptr;
}

uint8_t* BlockMemory::resolve(const Site& site, uint64_t address, uint64_t size, uint64_t alignment,
                              uint32_t lane) {
  if (uint8_t* host = try_resolve(site, address, size, alignment, lane)) return host;
  const Reach reach = launch_.pointers.reach_of(site.origin);
  const bool is_within_own = std::ranges::any_of(reach.allocations, [&](const AllocationPtr& allocation) {
    return allocation->is_live && allocation->holds(address, 1);
  });
  const bool may_stray =
      !reach.is_sure && !reach.allocations.empty() && !is_within_own && (address & (alignment - 1)) == 0;
  const AllocationPtr other = may_stray ? search_or_ask(site, address, size, reach) : nullptr;
  if (!other) throw explain(site, address, size, alignment, lane);
  on_stray_({site.origin, lane, describe_stray(launch_, {site, address, size, alignment}, *other)});
  return enter(site, keep(site, other, window_on(*other)), address, size);
}

PartialWord BlockMemory::resolve_word(const Site& site, uint64_t address, uint32_t lane) {
  constexpr uint32_t kSize = sizeof(uint32_t);
  if (uint8_t* host = try_resolve(site, address, kSize, kSize, lane)) return {host};
  PartialWord word{nullptr, UINT32_MAX};
  for (uint32_t i = 0; i < kSize && address % kSize == 0; ++i) {
    if (uint8_t* byte = try_resolve(site, address + i, 1, 1, lane))
      word = {byte - i, word.outside & ~(0xffU << 8 * i)};
  }
  return word.host != nullptr ? word : PartialWord{resolve(site, address, kSize, lane)};
}

Fault BlockMemory::explain(const Site& site, uint64_t address, uint64_t size, uint64_t alignment,
                           uint32_t lane) {
  BlockSizes sizes{shared_size_, registers_.read(launch_.program.stack_top, lane), rank_, cluster_.size()};
  for (uint32_t rank = 0; rank < cluster_.size(); ++rank)
    sizes.exited_ranks |= (cluster_.block(rank).scheduler.is_finished() ? 1U : 0U) << rank;
  Fault fault = explain_access(launch_, {site, address, size, alignment}, sizes);
  fault.lane = lane;
  return fault;
}

}  // namespace kernspect::exec
