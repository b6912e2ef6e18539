// Each instruction's lowering already says what shape its result has. So shapes are found by writing the code
// for made-up operands, and throwing that code away.
#include "exec/compile/plan.hpp"

#include "exec/compile/lower/lower.hpp"
#include "exec/state/registers.hpp"
#include "exec/state/simd_level.hpp"

namespace kernspect::jit {
namespace {

using exec::Op;
using exec::Slot;
using ptx::Special;

using Shapes = std::map<uint32_t, FixedRow>;  // by row

// Shapes mostly settle in three passes, and those that have not are only guesses.
constexpr uint32_t kMostPasses = 6;

Layout choose_layout(const exec::Program& program, Dim3 block) {
  Layout layout{.row_bytes = exec::Registers::row_bytes(exec::warps_in(block.volume())),
                .block = block,
                .local_stride = program.local_stride()};
  if (exec::simd_level() == exec::SimdLevel::Avx2) layout.vectors = Vectors::Avx2;
  if (exec::simd_level() == exec::SimdLevel::Avx512) layout.vectors = Vectors::Avx512;
  return layout;
}

// Returns the bits that the multiples of `step` below `end` may have.
// Requires: `step` is a power of two.
uint64_t bits_below(uint64_t end, uint64_t step = 1) {
  return (std::bit_ceil(end) - 1) & ~(step - 1);
}

FixedRow describe(const exec::SpecialSlot& special, Dim3 block, uint32_t width) {
  const uint64_t stride = width == 1 ? 0 : 1;
  const uint32_t extent = special.axis < 3 ? block.axes()[special.axis] : 0;
  switch (special.special) {
    case Special::Tid:
      if (extent <= 1) return {.constant = 0};
      if (block.x != block.volume() && block.x % width != 0) return {};
      return {special.axis == 0 ? Shape{stride, bits_below(extent, width)} : Shape{0, bits_below(extent)}};
    case Special::LaneId: return {Shape{stride, bits_below(exec::kWarpSize, width)}};
    case Special::WarpId: return {Shape{0, bits_below(exec::kMostWarps)}};
    case Special::Ntid: return {.constant = extent};
    case Special::ClusterCtaRank:
    case Special::ClusterNctaid:
    case Special::Ctaid:
    case Special::Nctaid: return {.shape = Shape{}, .is_in_lane_zero = true};
    default: return {width == 1 ? std::optional(Shape{}) : std::nullopt};
  }
}

class MadeUpOperands : public Operands {
 public:
  MadeUpOperands(const Plan& planned, Code& text, const Shapes& fixed, Shapes& shapes)
      : Operands(planned, text), fixed_(fixed), shapes_(shapes) {
    code.running = code.lanes_of("%lanes");
  }

  Value read(Slot slot) override {
    const Shapes& known = fixed_.contains(slot.row) ? fixed_ : shapes_;
    const FixedRow row = known.contains(slot.row) ? known.at(slot.row) : FixedRow{};
    if (row.constant) return make_constant(code, bits_in(slot), *row.constant ^ (slot.is_negated ? 1 : 0));
    return row.shape ? make_line(code, bits_in(slot), {*row.shape, "%start"})
                     : Value{&code, {bits_in(slot)}, "%row"};
  }

  void write(Slot slot, const Value& value) override {
    shapes_[slot.row] = {code.width == 1 ? value.shape().value_or(Shape{}) : value.shape(), value.constant};
  }

  void require(const std::string&) override {}
  void avoid(const Value&) override {}
  void settle() override {}
  void note_poll(const std::string&) override {}

 private:
  const Shapes& fixed_;
  Shapes& shapes_;
};

// Gives the results of `op` their shapes. Returns false if it cannot be lowered.
bool follow(const Plan& plan, uint32_t width, const Op& op, const Shapes& fixed, Shapes& shapes) {
  if (can_lower(op)) {
    Code code(width, plan.layout.vectors);
    MadeUpOperands operands(plan, code, fixed, shapes);
    try {
      lower(operands, {&op, 1});
      return true;
    } catch (const Unsupported&) {
      // The results then have no shape, as below.
    }
  }
  for (const Slot slot : op.out) shapes[slot.row] = {width == 1 ? std::optional(Shape{}) : std::nullopt};
  return false;
}

// Requires: `op` is of the prologue, so its results depend on its sources alone.
bool has_one_result_in_block(const Op& op, const Shapes& fixed) {
  bool are_all_shared = true;
  for_each_source(op, [&](Slot slot) {
    const auto row = fixed.find(slot.row);
    are_all_shared &= row != fixed.end() && (row->second.constant || row->second.is_in_lane_zero);
  });
  return are_all_shared;
}

Shapes find_fixed_rows(const Plan& plan, uint32_t width) {
  const exec::Program& program = plan.program;
  Shapes fixed;
  for (const auto& [slot, value] : program.constants)
    fixed[slot.row].constant = slot.width == exec::Width::Predicate && value != 0 ? 1 : value;
  for (const exec::SpecialSlot& special : program.specials)
    fixed[special.slot.row] = describe(special, plan.layout.block, width);
  if (!program.moves_stack) fixed[program.stack_top.row].constant = program.kernel->frame_size;
  for (const Op& op : program.prologue) {
    follow(plan, width, op, fixed, fixed);
    const bool is_shared = has_one_result_in_block(op, fixed);
    for (const Slot slot : op.out) fixed[slot.row].is_in_lane_zero = is_shared;
  }
  for (const Op& op : program.index_ops) follow(plan, width, op, fixed, fixed);
  return fixed;
}

class Guesser {
 public:
  Guesser(const Plan& plan, uint32_t width, const Shapes& fixed)
      : plan_(plan), width_(width), fixed_(fixed), at_starts_(plan.flow.blocks().size()) {}

  std::vector<std::map<uint32_t, Shape>> guess() {
    std::vector<bool> is_stale(at_starts_.size(), true);
    for (uint32_t pass = 0; pass < kMostPasses; ++pass) {
      for (uint32_t block = 0; block < at_starts_.size(); ++block) {
        if (!is_stale[block]) continue;
        is_stale[block] = false;
        const Shapes at_end = follow_block(block);
        for (const uint32_t next : plan_.flow.blocks()[block].successors) {
          if (pass_on(at_end, next)) is_stale[next] = true;
        }
      }
    }
    std::vector<std::map<uint32_t, Shape>> guessed(at_starts_.size());
    for (uint32_t block = 0; block < at_starts_.size(); ++block) {
      for (const auto& [row, known] : at_starts_[block]) {
        if (known.shape) guessed[block][row] = {known.shape->stride, known.shape->start_bits};
      }
    }
    return guessed;
  }

 private:
  Shapes follow_block(uint32_t block) const {
    Shapes shapes = at_starts_[block];
    const Span ops = plan_.flow.blocks()[block].ops;
    for (uint32_t at = ops.first; at < ops.end; ++at)
      follow(plan_, width_, plan_.program.ops[at], fixed_, shapes);
    return shapes;
  }

  // Carries `shapes` to the start of `block`, and returns true if that changes what is known there.
  bool pass_on(const Shapes& shapes, uint32_t block) {
    bool has_changed = false;
    for (const uint32_t row : plan_.flow.blocks()[block].live) {
      const auto arriving = shapes.find(row);
      if (arriving == shapes.end()) continue;
      const auto [known, is_new] = at_starts_[block].try_emplace(row, FixedRow{arriving->second.shape});
      const std::optional<Shape> united = unite(known->second.shape, arriving->second.shape);
      has_changed |= is_new || united != known->second.shape;
      known->second.shape = united;
    }
    return has_changed;
  }

  const Plan& plan_;
  uint32_t width_;
  const Shapes& fixed_;
  std::vector<Shapes> at_starts_;  // by block
};

}  // namespace

Plan::Plan(const exec::Program& planned, Dim3 block)
    : program(planned), layout(choose_layout(planned, block)), flow(planned) {
  for (const Op& op : program.ops) {
    Shapes none;
    is_lowered.push_back(follow(*this, exec::kWarpSize, op, none, none));
  }
}

const RowShapes& Plan::shapes_for(uint32_t width) {
  const auto [entry, is_new] = shapes_.try_emplace(width);
  if (!is_new) return entry->second;
  entry->second.fixed = find_fixed_rows(*this, width);
  entry->second.guessed = Guesser(*this, width, entry->second.fixed).guess();
  return entry->second;
}

}  // namespace kernspect::jit
