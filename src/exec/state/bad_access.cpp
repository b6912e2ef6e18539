#include "exec/state/bad_access.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect::exec {
namespace {

using ptx::Space;

std::string describe(const Attempt& attempt) {
  constexpr std::array<std::string_view, 3> kVerbs = {"read", "write", "atomic update"};
  return fmt::format("{} of {}", kVerbs[static_cast<size_t>(attempt.site.access)],
                     count_of(attempt.size, "byte"));
}

// Returns the address of the access as a generic one. A small negative offset stays just before its window.
uint64_t generic_address(const Attempt& attempt) {
  const auto offset = static_cast<uint64_t>(int64_t{static_cast<int32_t>(attempt.address)});
  const Space space = attempt.site.space;
  if (space == Space::Shared || space == Space::ClusterShared) return kSharedWindow + offset;
  const bool is_in_frame = space == Space::Param && window_around(attempt.address) == 0;
  return space == Space::Local || is_in_frame ? kLocalWindow + offset : attempt.address;
}

// What an access was most likely meant for.
struct Aim {
  std::string name;
  uint64_t start = 0;
  uint64_t size = 0;
  bool is_in_space = true;
  bool is_live = true;
  std::string hint = {};   // on its size
  bool is_in_gap = false;  // between the elements of a strided view
};

std::optional<Aim> find_window(const Launch& launch, const Attempt& attempt, BlockSizes sizes) {
  const uint64_t start = window_around(generic_address(attempt));
  const Space space = attempt.site.space;
  const bool is_global = space == Space::Global || space == Space::Const;
  if (start == kSharedWindow) {
    return Aim{"shared memory",
               start,
               sizes.shared,
               !is_global && space != Space::Param,
               true,
               fmt::format(", of which {} are dynamic", launch.shape.dynamic_shared)};
  }
  if (start == kLocalWindow) {
    const bool is_generic_as_parameter = space == Space::Param && window_around(attempt.address) != 0;
    return Aim{"the thread's local memory", start, sizes.local, !is_global && !is_generic_as_parameter};
  }
  if (start == kParameterWindow)
    return Aim{"the kernel's parameters", start, launch.arguments.bytes.size(), !is_global};
  return std::nullopt;
}

// Returns the allocation that the access has most likely strayed from. That is the nearest one that its
// origin leads to, unless the origin is unsure and some other lies nearer.
std::optional<AddressSpace::Neighbour> find_neighbour(const Launch& launch, const Attempt& attempt) {
  const Reach reach = launch.pointers.reach_of(attempt.site.origin);
  std::optional<AddressSpace::Neighbour> best;
  const auto consider = [&](const Extent& extent, bool is_live) {
    if (!best || extent.distance_to(attempt.address) < best->extent.distance_to(attempt.address))
      best = {extent, is_live};
  };
  for (const AllocationPtr& allocation : reach.allocations) consider(*allocation, allocation->is_live);
  if (best && reach.is_sure) return best;
  if (const std::optional<AddressSpace::Neighbour> any = launch.memory.nearest(attempt.address))
    consider(any->extent, any->is_live);
  return best;
}

// Returns the nearest of the views that the origin leads to, if the access is still within the buffer behind
// it.
std::optional<Aim> find_view(const Launch& launch, const Attempt& attempt) {
  const Reach reach = launch.pointers.reach_of(attempt.site.origin);
  std::optional<Aim> best;
  uint64_t least = UINT64_MAX;
  for (size_t i = 0; i < reach.parts.size(); ++i) {
    const auto [start, passed] = reach.parts[i];
    const Allocation& whole = *reach.allocations[i];
    if (passed == nullptr || !whole.is_live || !whole.holds(attempt.address, 1)) continue;
    const Extent extent{start, passed->size, whole.kind, whole.is_read_only};
    if (extent.distance_to(attempt.address) >= least) continue;
    least = extent.distance_to(attempt.address);
    best = Aim{name_allocation(launch, extent), start, passed->size, is_in_space(whole, attempt.site.space)};
    if (!passed->view.has_gaps()) continue;
    const std::optional<StridedView::Run> run = passed->view.run_at(attempt.address - start);
    best->is_in_gap = !run || attempt.address - start + attempt.size > run->offset + run->size;
  }
  return best;
}

std::optional<Aim> find_aim(const Launch& launch, const Attempt& attempt, BlockSizes sizes) {
  // No host puts memory this low, so such an address is from a null pointer, whatever its origin.
  constexpr uint64_t kNearNull = 1 << 16;
  if (std::optional<Aim> window = find_window(launch, attempt, sizes)) return window;
  if (std::optional<Aim> view = find_view(launch, attempt)) return view;
  const std::optional<AddressSpace::Neighbour> neighbour =
      attempt.address + kNearNull < 2 * kNearNull ? std::nullopt : find_neighbour(launch, attempt);
  if (!neighbour) return std::nullopt;
  const Extent& extent = neighbour->extent;
  return Aim{name_allocation(launch, extent), extent.start, extent.size,
             attempt.site.space != Space::Param && is_in_space(extent, attempt.site.space),
             neighbour->is_live};
}

Fault explain_nowhere(const Launch& launch, const Attempt& attempt) {
  if (window_around(attempt.address) != 0) {
    const std::string source = name_words(launch, [&](const ArgumentWord& word) {
      return word.is_in_struct() && word.is_pointer() && word.is_behind(launch, attempt.site.origin) == true;
    });
    return {FindingKind::BadAccess, 0,
            fmt::format("{} at {:#x}{}, which is not the address of any buffer", describe(attempt),
                        attempt.address, source.empty() ? "" : " through " + source)};
  }
  const std::string culprit = name_words(launch, [&](const ArgumentWord& word) {
    return word.value == 0 && word.is_pointer() &&
           (!word.is_in_struct() || word.is_behind(launch, attempt.site.origin) != false);
  });
  return {FindingKind::BadAccess, 0,
          fmt::format("{} at {}, through a null pointer{}", describe(attempt),
                      static_cast<int64_t>(attempt.address),
                      culprit.empty() ? "" : fmt::format(" ({} is null)", culprit))};
}

// Returns text such as "; that is in `y`" if the access would have hit another allocation, and otherwise "".
std::string name_victim(const Launch& launch, const Attempt& attempt, const Aim& aim) {
  const uint64_t address = generic_address(attempt);
  if (address - aim.start < aim.size) return "";
  for (const AllocationPtr& other : launch.memory.find(address)) {
    if (other->holds(address, 1)) return "; that is in " + name_allocation(launch, *other);
  }
  return "";
}

Fault explain_miss(const Launch& launch, const Attempt& attempt, const Aim& aim) {
  const uint64_t address = generic_address(attempt);
  const auto offset = static_cast<int64_t>(address - aim.start);
  const std::string element = name_element(launch, {aim.start, aim.size}, address, attempt.site.origin);
  const std::string what =
      fmt::format("{} at {}{}", describe(attempt), offset, element.empty() ? "" : " (" + element + ")");
  const std::string where = fmt::format("{} in {}", what, aim.name);

  if (!aim.is_live) return {FindingKind::UseAfterFree, 0, where + ", which has been freed"};
  if (!aim.is_in_space) {
    return {FindingKind::BadAccess, 0,
            fmt::format("{}, which is not in the {} state space", where, ptx::to_string(attempt.site.space))};
  }
  if (attempt.site.access == Access::Modify && aim.start == kLocalWindow)
    return {FindingKind::BadAccess, 0, where + "; only global and shared memory allow that"};
  if (offset < 0 || static_cast<uint64_t>(offset) + attempt.size > aim.size) {
    return {FindingKind::OutOfBounds, 0,
            fmt::format("{}, {} of {} ({}{}){}", what, offset < 0 ? "before the start" : "past the end",
                        aim.name, count_of(aim.size, "byte"), offset < 0 ? "" : aim.hint,
                        name_victim(launch, attempt, aim))};
  }
  if (aim.is_in_gap)
    return {FindingKind::OutOfBounds, 0,
            fmt::format("{}, between the elements of {}, which is a strided view", what, aim.name)};
  if (address % attempt.alignment == 0) return {FindingKind::BadAccess, 0, where + ", which is read-only"};
  const uint64_t skew = aim.start % attempt.alignment;
  return {FindingKind::Misaligned, 0,
          fmt::format(
              "misaligned {}; it needs a multiple of {}{}", where, attempt.alignment,
              skew == 0 ? "" : fmt::format(", and the buffer starts {} past one", count_of(skew, "byte")))};
}

// Explains a bad access to the shared memory of a cluster. Returns nothing unless the address is in or near
// the shared memory of a block, and has a rank in it.
std::optional<Fault> explain_in_cluster(const Launch& launch, const Attempt& attempt, BlockSizes sizes) {
  constexpr uint32_t kMostRanks = 16;
  const Space space = attempt.site.space;
  const bool is_own_only = space == Space::Shared;
  if (window_around(generic_address(attempt)) != kSharedWindow || space == Space::Global ||
      space == Space::Const || (sizes.ranks == 1 && !launch.shape.cluster))
    return std::nullopt;
  const uint32_t rank = rank_in(attempt.address + (is_own_only ? start_of_rank(sizes.rank) : 0));
  if (rank >= kMostRanks || (is_own_only && rank == sizes.rank)) return std::nullopt;
  const std::string name =
      rank == sizes.rank ? "shared memory" : fmt::format("the shared memory of the cluster's block {}", rank);
  const std::string what = fmt::format("{} in {}", describe(attempt), name);
  if (rank >= sizes.ranks)
    return Fault{FindingKind::OutOfBounds, 0,
                 fmt::format("{}, but the cluster has {}", what, count_of(sizes.ranks, "block"))};
  if (is_own_only)
    return Fault{FindingKind::BadAccess, 0,
                 what + ", which only .shared::cluster or a generic address reaches"};
  if ((sizes.exited_ranks >> rank & 1) != 0) {
    return Fault{
        .kind = FindingKind::UseAfterFree,
        .message = what + ", which has exited",
        .advice =
            "a block's shared memory ends with the block; synchronise the cluster before any block exits"};
  }
  return explain_miss(launch, attempt, {name, kSharedWindow + start_of_rank(rank), sizes.shared});
}

}  // namespace

Fault explain_access(const Launch& launch, const Attempt& attempt, BlockSizes sizes) {
  if (std::optional<Fault> fault = explain_in_cluster(launch, attempt, sizes)) return *fault;
  const std::optional<Aim> aim = find_aim(launch, attempt, sizes);
  Fault fault = aim ? explain_miss(launch, attempt, *aim) : explain_nowhere(launch, attempt);
  fault.detail = aim ? FaultDetail{.allocation = aim->start} : FaultDetail{.address = attempt.address};
  return fault;
}

std::string describe_stray(const Launch& launch, const Attempt& attempt, const Extent& other) {
  const Reach reach = launch.pointers.reach_of(attempt.site.origin);
  return fmt::format(
      "{} at {} in {}, through a pointer into {}; that is a bug unless the distance between them is meant",
      describe(attempt), attempt.address - other.start, name_allocation(launch, other),
      name_allocation(launch, *reach.allocations.front()));
}

}  // namespace kernspect::exec
