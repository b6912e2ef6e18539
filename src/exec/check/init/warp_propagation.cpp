#include "exec/check/init/propagation.hpp"
#include "exec/check/rules/meetings.hpp"
#include "exec/ir/shuffle.hpp"

namespace kernspect::exec {
namespace {

// What the lanes of a warp show each other at one exchange.
struct Shown {
  uint32_t present = 0;
  uint32_t undefined = 0;
  std::array<Taint, kWarpSize> taints = {};
};

Shown gather_shown(const UndefinedRegisters& undefined, uint32_t warp, std::span<const Party> parties) {
  Shown shown;
  for (const auto& [op, lanes] : parties) {
    shown.present |= lanes;
    const std::optional<Slot> value = op->collective.value_or(Collective{}).value;
    if (!value || !undefined.may_be_undefined(*value, warp)) continue;
    for_each_bit(lanes, [&](uint32_t bit) {
      shown.taints[bit] = undefined.read(*value, warp * kWarpSize + bit);
      shown.undefined |= (shown.taints[bit].bits != 0 ? 1U : 0U) << bit;
    });
  }
  return shown;
}

Taint follow_shuffle(const Block& block, const UndefinedRegisters& undefined, const Op& op, uint32_t lane,
                     const Shown& shown, bool marks_absent) {
  if (const Taint choice = undefined.read(op.in[0], lane).within(kWarpSize - 1); choice.bits != 0)
    return choice.spread();
  Modifier mode = Modifier::Idx;
  for (const Modifier other : {Modifier::Up, Modifier::Down, Modifier::Bfly})
    mode = op.source->has(other) ? other : mode;
  const auto operand = [&](size_t index) {
    return static_cast<uint32_t>(block.registers.read(op.in[index], lane));
  };
  const uint32_t source = shuffle_source(mode, lane % kWarpSize, operand(0), operand(1)).lane;
  const uint32_t members = shown.present & (mask_of(block, op, lane, shown.present) | 1U << lane % kWarpSize);
  if ((members >> source & 1) != 0 || !marks_absent) return shown.taints[source];
  return {UINT32_MAX, Cause(static_cast<size_t>(&op - block.program.ops.data()), lane).computed()};
}

// One defined lane may settle a vote.
bool is_vote_settled(const Block& block, const Op& op, uint32_t warp, uint32_t defined_voters) {
  const uint32_t ayes =
      block.registers.predicate(op.collective.value_or(Collective{}).value.value_or(Slot{}), warp);
  if (op.source->has(Modifier::Any)) return (ayes & defined_voters) != 0;
  return op.source->has(Modifier::All) && (~ayes & defined_voters) != 0;
}

Taint follow_summary(const Block& block, const Op& op, uint32_t lane, const Shown& shown) {
  const uint32_t members = shown.present & mask_of(block, op, lane, shown.present);
  const uint32_t open = members & shown.undefined;
  if (open == 0) return {};
  const Taint& first = shown.taints[std::countr_zero(open)];
  const Opcode opcode = op.source->opcode;
  if (op.source->has(Modifier::Ballot)) return first.spread(open);
  if (opcode == Opcode::Match && op.source->has(Modifier::Any))
    return first.spread((open >> lane % kWarpSize & 1) != 0 ? members : open);
  return opcode == Opcode::Vote && is_vote_settled(block, op, lane / kWarpSize, members & ~open)
             ? Taint{}
             : first.spread();
}

// Calls `visit(element, taint)` for each element of a matrix that has undefined bits.
template <class Visit>
void for_each_undefined(const UndefinedRegisters& undefined, const Fragment& fragment, uint32_t warp,
                        const Visit& visit) {
  for (const Fragment::Element& element : fragment.elements()) {
    const Taint taint = undefined.read(fragment.slots()[element.slot], warp * kWarpSize + element.lane);
    if ((taint.bits >> element.shift & low_bits(fragment.bits())) != 0) visit(element, taint);
  }
}

// An undefined element of A spoils its row of the result, and one of B its column. For integers that need not
// be so, since the other factor may be zero.
std::vector<Taint> follow_elements(const UndefinedRegisters& undefined, const Op& op, uint32_t warp,
                                   const Fragment& result) {
  const Instruction& instruction = *op.source;
  const std::array<Type, 4> types = product_types(instruction);
  std::vector<Taint> elements(size_t{result.rows()} * result.columns());
  auto next = op.in.begin();
  for (const MatrixRole role : {MatrixRole::A, MatrixRole::B, MatrixRole::Accumulator}) {
    const size_t index = 1 + static_cast<size_t>(role);
    const auto first = std::exchange(next, next + std::ssize(instruction.operands[index].parts()));
    if (role != MatrixRole::Accumulator && !is_float(types[0])) continue;
    for_each_undefined(undefined, Fragment(instruction, role, types[index], {first, next}), warp,
                       [&](const Fragment::Element& element, const Taint& taint) {
                         const auto spoil = [&](size_t row, size_t column) {
                           elements[row * result.columns() + column] = taint;
                         };
                         for (size_t column = 0; role == MatrixRole::A && column < result.columns(); ++column)
                           spoil(element.row, column);
                         for (size_t row = 0; role == MatrixRole::B && row < result.rows(); ++row)
                           spoil(row, element.column);
                         if (role == MatrixRole::Accumulator) spoil(element.row, element.column);
                       });
  }
  return elements;
}

}  // namespace

void propagate_in_exchange(const Block& block, UndefinedRegisters& undefined, uint32_t warp,
                           std::span<const Party> parties, bool marks_absent) {
  const Shown shown = gather_shown(undefined, warp, parties);
  for (const Party& party : parties) {
    const Op& op = *party.op;
    const bool shuffles = op.source->opcode == Opcode::Shfl;
    uint32_t named_by_all = shown.present;
    if (shuffles && marks_absent)
      for_each_bit(party.lanes, [&](uint32_t bit) {
        named_by_all &= mask_of(block, op, warp * kWarpSize + bit, shown.present);
      });
    const bool may_read_absent = shuffles && marks_absent && named_by_all != kWholeWarp;
    if (op.out.empty()) continue;
    if (shown.undefined == 0 && !may_read_absent && !undefined.any_may_be_undefined(op.in, warp)) {
      undefined.define(op.out[0], warp, party.lanes);
    } else {
      for_each_bit(party.lanes, [&](uint32_t bit) {
        const uint32_t lane = warp * kWarpSize + bit;
        undefined.write(op.out[0], lane,
                        shuffles ? follow_shuffle(block, undefined, op, lane, shown, marks_absent)
                                 : follow_summary(block, op, lane, shown));
      });
    }
    if (op.out.size() > 1) undefined.define(op.out[1], warp, party.lanes);
  }
}

void propagate_in_matrices(UndefinedRegisters& undefined, const Op& op, uint32_t warp) {
  const Instruction& instruction = *op.source;
  const bool has_quads =
      instruction.shape == ptx::MatrixShape{8, 8, 4} && product_types(instruction)[1] == Type::F16;
  const bool is_plain = instruction.operands.size() == 4 && !instruction.has(Modifier::KindF8f6f4);
  const bool is_followed = instruction.opcode != Opcode::Movmatrix && !has_quads && is_plain &&
                           undefined.any_may_be_undefined(op.in, warp);
  std::optional<Fragment> result;
  std::vector<Taint> elements;
  if (is_followed) {
    elements = follow_elements(
        undefined, op, warp,
        result.emplace(instruction, MatrixRole::Accumulator, product_types(instruction)[0], op.out));
  }
  for (const Slot slot : op.out) undefined.define(slot, warp, kWholeWarp);
  if (!result) return;
  for (const Fragment::Element& element : result->elements()) {
    const uint32_t lane = warp * kWarpSize + element.lane;
    const Taint own = elements[element.row * result->columns() + element.column].spread(
        low_bits(result->bits()) << element.shift);
    Taint held = undefined.read(op.out[element.slot], lane);
    held.add(own.bits, own.cause);
    undefined.write(op.out[element.slot], lane, held);
  }
}

}  // namespace kernspect::exec
