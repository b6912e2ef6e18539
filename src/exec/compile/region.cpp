#include "exec/compile/region.hpp"

#include <algorithm>

namespace kernspect::jit {
namespace {

using exec::Op;
using exec::Transfer;

// These bound the wait for LLVM, which cannot be interrupted. Its time grows with about the cube of the depth
// to which loops are nested.
constexpr uint32_t kMostOps = 512;
constexpr size_t kMostLoops = 24;

constexpr uint32_t kNarrowestVector = 8;

class RegionFinder {
 public:
  RegionFinder(const Plan& plan, uint32_t entry)
      : plan_(plan),
        entry_(entry),
        is_converged_(entry == plan.program.kernel->entry ||
                      (entry > 0 && plan.program.ops[entry - 1].transfer == Transfer::Barrier)) {}

  std::vector<Span> find() {
    for (std::set<uint32_t> reached = {entry_}; !reached.empty();) {
      auto next = reached.lower_bound(entry_);
      if (next == reached.end()) next = reached.begin();
      const Flow::Block& block = plan_.flow.block_of(*next);
      const Span span{*next, block.ops.end};
      reached.erase(next);
      if (ends_here(block, span)) break;
      if (!is_within_regions(plan_.program.ops[span.first])) continue;
      blocks_.push_back(span);
      ends_.insert(span.end);
      size_ += span.size();
      for (const uint32_t successor : block.successors) {
        const Span ops = plan_.flow.blocks()[successor].ops;
        if (ops.first < span.end) loop_heads_.insert(ops.first);
        if (!ends_.contains(ops.end)) reached.insert(ops.first);
      }
    }
    return blocks_;
  }

 private:
  // Returns true if the region must end before `span`. It ends at a call, because the lanes that a call takes
  // away come back, and those that went round it must then still be waiting for them.
  bool ends_here(const Flow::Block& block, Span span) {
    const Transfer transfer = plan_.program.ops[span.first].transfer;
    if (transfer == Transfer::Other || transfer == Transfer::Gate) return true;
    if (span.first == entry_) return false;
    if (!is_converged_ && may_have_waiting_lanes(block)) return true;
    if (size_ + span.size() <= kMostOps && loop_heads_.size() < kMostLoops) return false;
    leave_out_loop_around(span.first);
    return true;
  }

  bool may_have_waiting_lanes(const Flow::Block& block) const {
    const auto is_outside = [&](uint32_t before) {
      const Span ops = plan_.flow.blocks()[before].ops;
      return ops.first < block.ops.first && !ends_.contains(ops.end);
    };
    const auto is_left = [&](Span loop) {
      return loop.first < entry_ && loop.holds(entry_) && !loop.holds(block.ops.first);
    };
    return block.ops.first < entry_ || std::ranges::any_of(block.predecessors, is_outside) ||
           std::ranges::any_of(plan_.flow.loops(), is_left);
  }

  // A loop that fits in a region is better left whole for the next one.
  void leave_out_loop_around(uint32_t op) {
    const auto loop = std::ranges::find_if(plan_.flow.loops(), [&](Span each) {
      return each.holds(op) && !each.holds(entry_) && each.size() <= kMostOps;
    });
    if (loop != plan_.flow.loops().end())
      std::erase_if(blocks_, [&](Span block) { return loop->holds(block.first); });
  }

  const Plan& plan_;
  const uint32_t entry_;
  const bool is_converged_;  // All of a warp's lanes enter together.
  std::vector<Span> blocks_;
  std::set<uint32_t> ends_;  // of those
  std::set<uint32_t> loop_heads_;
  uint32_t size_ = 0;
};

// Returns true if the lanes of a warp could tell that they did not run `op` together.
bool needs_whole_warp(const Op& op) {
  if (op.source == nullptr) return false;
  ptx::Modifiers modifiers = op.source->modifiers;
  const bool is_atomic = op.source->opcode == ptx::Opcode::Atom || op.source->opcode == ptx::Opcode::Red;
  return op.collective || op.source->opcode == ptx::Opcode::Activemask ||
         (!is_atomic && (op.polls || modifiers.take(ptx::ModifierGroup::Order)));
}

uint32_t choose_width(const Plan& plan) {
  uint32_t width = plan.layout.vectors == Vectors::Avx512 ? exec::kWarpSize : exec::kWarpSize / 2;
  // Within one row of the block, addresses step evenly.
  const Dim3 block = plan.layout.block;
  if (block.x == block.volume() || block.x % kNarrowestVector != 0) return width;
  while (block.x % width != 0) width /= 2;
  return width;
}

}  // namespace

bool Region::starts_block(uint32_t op) const {
  return std::ranges::count(blocks, op, &Span::first) != 0;
}

Region find_region(const Plan& plan, uint32_t entry) {
  Region region{entry, RegionFinder(plan, entry).find()};
  for (const Span block : region.blocks) {
    region.end = std::max(region.end, block.end);
    region.ops += block.size();
    region.needs_whole_warps |=
        std::ranges::any_of(std::span(plan.program.ops).subspan(block.first, block.size()), needs_whole_warp);
  }
  region.width = region.needs_whole_warps ? exec::kWarpSize : choose_width(plan);
  return region;
}

}  // namespace kernspect::jit
