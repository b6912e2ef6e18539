#include "ptx/analysis/operands.hpp"

#include "ptx/analysis/follow.hpp"

namespace kernspect::ptx {
namespace {

ArithmeticUse list_words(const Origins& origins, const Evidence::Operands& operands) {
  ArithmeticUse use;
  for (const Origin& origin : origins.members(operands.whole)) {
    if (origin.kind == Origin::Kind::Slot) use.sure.insert({origin.owner, origin.place});
  }
  for (const Origin& origin : origins.members(operands.touched)) {
    if (origin.kind == Origin::Kind::Slot) use.possible.insert({origin.owner, origin.place});
    if (origin.kind == Origin::Kind::AnySlot) use.any_word_of.insert(origin.owner);
  }
  return use;
}

}  // namespace

std::optional<ArithmeticUses> find_arithmetic_uses(Bodies& bodies, uint32_t function, Kernel kernel) {
  // The analysis cuts parameters into words of a pointer's size, and two floats would share one of 8 bytes.
  kernel.pointer_size = sizeof(uint32_t);
  const std::optional<Evidence> evidence =
      bodies.get(function).is_valid ? follow_values(bodies, function, kernel, true) : std::nullopt;
  if (!evidence) return std::nullopt;
  return ArithmeticUses{
      {NumberKind::Float, list_words(evidence->origins, evidence->of_float_arithmetic)},
      {NumberKind::Double, list_words(evidence->origins, evidence->of_double_arithmetic)},
      {NumberKind::Integer, list_words(evidence->origins, evidence->of_integer_arithmetic)}};
}

}  // namespace kernspect::ptx
