#include "exec/compile/plan.hpp"

#include "exec/compile/lower/lower.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::jit {
namespace {

using exec::Access;
using exec::Op;
using exec::Slot;
using ptx::Special;

constexpr uint32_t kLongestSegment = 160;
constexpr uint32_t kLargestPart = 256;
constexpr uint32_t kNarrowestVector = 8;  // its predicates fill a byte

bool is_one_row(Dim3 block) {
  return block.y == 1 && block.z == 1;
}

Layout choose_layout(const exec::Program& program, Dim3 block) {
  const exec::SimdLevel level = exec::simd_level();
  Layout layout{.width = exec::kWarpSize / 2,
                .row_bytes = exec::Registers::row_bytes(exec::warps_in(block.volume())),
                .block_x = block.x,
                .local_stride = program.local_stride(),
                .stack_top = program.stack_top};
  if (level == exec::SimdLevel::Avx2) layout.vectors = Vectors::Avx2;
  if (level == exec::SimdLevel::Avx512) {
    layout.vectors = Vectors::Avx512;
    layout.width = exec::kWarpSize;
  }
  // Within one row of the block, addresses step evenly.
  if (is_one_row(block) || block.x % kNarrowestVector != 0) return layout;
  while (block.x % layout.width != 0) layout.width /= 2;
  return layout;
}

std::optional<uint64_t> stride_of(const exec::SpecialSlot& special, Dim3 block, uint32_t width) {
  switch (special.special) {
    case Special::Tid:
      if (!is_one_row(block) && block.x % width != 0) return std::nullopt;
      return special.axis == 0 ? 1 : 0;
    case Special::LaneId: return 1;
    case Special::Ntid:
    case Special::Ctaid:
    case Special::Nctaid:
    case Special::WarpId: return 0;
    default: return std::nullopt;
  }
}

// Follows the shapes of rows through the program, in the order of its operations and blind to its jumps.
// That is only a guess, which compiled code tests. The rows that never change have proven shapes.
class ShapeFinder {
 public:
  ShapeFinder(const exec::Program& program, const Layout& layout, Dim3 block)
      : layout_(layout), shapes_(program.rows), is_mixed_(program.rows) {
    for (const auto& [slot, value] : program.constants) {
      const uint64_t held = slot.width == exec::Width::Predicate && value != 0 ? 1 : value;
      shapes_[slot.row] = {.stride = 0, .is_proven = true, .constant = held};
    }
    for (const exec::SpecialSlot& special : program.specials) {
      RowShape& shape = shapes_[special.slot.row];
      shape = {.stride = stride_of(special, block, layout.width), .is_proven = true};
      shape.is_in_lane_zero = special.special == Special::Ctaid;
      if (special.special == Special::Ntid && special.axis < 3) shape.constant = block.axes()[special.axis];
    }
    for (const Op& op : program.prologue) follow(op, true);
    for (const Op& op : program.index_ops) {
      for (const Slot slot : op.out) shapes_[slot.row] = {.recipe = &op};
    }
    find_mixed_rows(program.ops);
  }

  // Adds those that `op` reads, unless they are there already.
  void note_inputs(const Op& op, RowShapes& inputs) const {
    for (const Slot slot : op.in) {
      const RowShape& shape = shapes_[slot.row];
      if (inputs.emplace(slot.row, shape).second && shape.recipe != nullptr)
        note_inputs(*shape.recipe, inputs);
    }
    if (!op.guard) return;
    inputs.emplace(op.guard->row, shapes_[op.guard->row]);
    for (const Slot slot : op.out) inputs.emplace(slot.row, shapes_[slot.row]);
  }

  // False if `op` cannot be compiled.
  bool follow(const Op& op, bool is_fixed = false) {
    RowShapes inputs;
    note_inputs(op, inputs);
    SegmentWriter writer(layout_, inputs, true);
    const bool can_compile = try_to_add(writer, op);
    for (const Slot slot : op.out) {
      const std::optional<Line> line = can_compile ? writer.read(slot).line : std::nullopt;
      shapes_[slot.row] = {};
      if (line && !is_mixed_[slot.row]) shapes_[slot.row] = {line->stride, is_fixed && line->holds == kTrue};
    }
    for (const Slot slot : op.last_uses) shapes_[slot.row] = {};
    return can_compile;
  }

 private:
  static bool try_to_add(SegmentWriter& writer, const Op& op) {
    try {
      writer.add({&op, 1});
      return true;
    } catch (const Unsupported&) {
      return false;
    }
  }

  // A register that is written with several shapes, as in a search, may have any of them.
  void find_mixed_rows(const std::vector<Op>& ops) {
    std::map<uint32_t, std::optional<uint64_t>> first_strides;
    for (const Op& op : ops) {
      follow(op);
      for (const Slot slot : op.out) {
        const std::optional<uint64_t> stride = shapes_[slot.row].stride;
        if (first_strides.emplace(slot.row, stride).first->second != stride) is_mixed_[slot.row] = true;
      }
      for (const Slot slot : op.last_uses) {
        first_strides.erase(slot.row);
        is_mixed_[slot.row] = false;
      }
    }
    for (const auto& [row, stride] : first_strides) shapes_[row] = {};
  }

  const Layout& layout_;
  std::vector<RowShape> shapes_;  // by row
  std::vector<bool> is_mixed_;
};

// The memories that an access to `space` may reach, a bit for each. Parameters are never written, and no
// other lane sees what one does to its local memory.
uint32_t memories_of(Space space) {
  constexpr uint32_t kShared = 1;
  constexpr uint32_t kGlobal = 2;
  if (space == Space::Local || space == Space::Param) return 0;
  if (space == Space::Generic) return kShared | kGlobal;
  return space == Space::Shared ? kShared : kGlobal;
}

bool can_join(const Segment& segment, const Op& op) {
  if (segment.end - segment.first == kLongestSegment) return false;
  const bool writes = access_of(op).value_or(Access::Read) != Access::Read;
  return std::ranges::none_of(segment.accesses, [&](const exec::Site& earlier) {
    return earlier.access != Access::Read ||
           (writes && (memories_of(earlier.space) & memories_of(op.space)) != 0);
  });
}

std::vector<bool> find_jump_targets(const std::vector<Op>& ops) {
  std::vector<bool> is_target(ops.size() + 1);
  for (const Op& op : ops) {
    for (const uint32_t target : op.targets) is_target[target] = true;
  }
  return is_target;
}

void group_into_parts(Plan& plan) {
  for (uint32_t index = 0; index < plan.segments.size(); ++index) {
    Segment& segment = plan.segments[index];
    const uint32_t ops = segment.end - segment.first;
    if (plan.parts.empty() || plan.parts.back().ops + ops > kLargestPart)
      plan.parts.push_back({.first = index});
    plan.parts.back().end = index + 1;
    plan.parts.back().ops += ops;
    segment.part = static_cast<uint32_t>(plan.parts.size() - 1);
  }
}

}  // namespace

Plan make_plan(const exec::Program& program, Dim3 block) {
  Plan plan{.layout = choose_layout(program, block),
            .segment_at = std::vector(program.ops.size(), Plan::kNoSegment)};
  const std::vector<bool> is_target = find_jump_targets(program.ops);
  ShapeFinder shapes(program, plan.layout, block);
  for (uint32_t at = 0; at < program.ops.size(); ++at) {
    const Op& op = program.ops[at];
    RowShapes inputs;
    shapes.note_inputs(op, inputs);
    if (!shapes.follow(op)) continue;
    const bool follows = !plan.segments.empty() && plan.segments.back().end == at && !is_target[at];
    if (!follows || !can_join(plan.segments.back(), op)) {
      plan.segment_at[at] = static_cast<uint32_t>(plan.segments.size());
      plan.segments.push_back({.first = at, .first_window = plan.windows});
    }
    Segment& segment = plan.segments.back();
    segment.end = at + 1;
    segment.work += op.work;
    segment.shapes.merge(inputs);
    if (const std::optional<Access> access = access_of(op)) {
      segment.accesses.push_back(exec::Site::of(op, *access));
      ++plan.windows;
    }
  }
  group_into_parts(plan);
  return plan;
}

}  // namespace kernspect::jit
