// Moves, selections and address conversions.
#include "exec/compile/lower/lower.hpp"
#include "exec/memory/addresses.hpp"

namespace kernspect::jit {
namespace {

// Treats the sources as one run of bits, and the destinations as another.
void move_parts(Step& step) {
  const uint32_t total = bits_of(step.instruction.type());
  if (step.op.clock || total > 64 || step.instruction.vector_size > 1) throw Unsupported{};
  const auto source_bits = static_cast<uint32_t>(total / step.op.in.size());
  const auto result_bits = static_cast<uint32_t>(total / step.op.out.size());
  Value whole = resize(step.source(0, source_bits), total);
  for (uint32_t i = 1; i < step.op.in.size(); ++i)
    whole = whole | resize(step.source(i, source_bits), total) << i * source_bits;
  if (step.op.out.size() == 1) return step.result(whole);
  for (uint32_t i = 0; i < step.op.out.size(); ++i)
    step.result(resize(whole >> i * result_bits, result_bits), i);
}

Value convert_address(Step& step) {
  const Space space = step.instruction.space();
  const bool leaves_generic = step.take(Modifier::To);
  const Value address = step.source(0);
  if (space == Space::Param) {
    const Value offset = address - address.integer(exec::kShortParameters);
    const Value is_short = compare("ult", offset, offset.integer(exec::kShortParameterBytes));
    return select(is_short, offset + offset.integer(exec::kParameterWindow), address);
  }
  if (!exec::has_short_addresses(space)) return address;
  const Value window = address.integer(space == Space::Local ? exec::kLocalWindow : exec::kSharedWindow);
  if (!leaves_generic) return window + resize(resize(address, 32), 64, true);
  const Value offset = address - window;
  const Value from_lowest = offset + offset.integer(exec::kWindowReach);
  const Value is_inside = compare("ult", from_lowest, offset.integer(2 * exec::kWindowReach));
  return select(is_inside, offset, offset.integer(exec::kNowhere));
}

}  // namespace

void lower_move(Step& step) {
  if (step.instruction.opcode == Opcode::Mov) return move_parts(step);
  if (step.instruction.opcode == Opcode::Cvta) return step.result(convert_address(step));
  if (step.instruction.opcode != Opcode::Selp) throw Unsupported{};
  const Value a = step.source(0);
  const Value b = step.source(1);
  const Value choice = step.source(2, step.op.in.back().width == exec::Width::Predicate ? 1 : 0);
  step.result(select(choice, a, b));
}

}  // namespace kernspect::jit
