// cvt.
#include <cmath>

#include "exec/compile/lower/real.hpp"

namespace kernspect::jit {
namespace {

using exec::IntegerType;

RealType real_type(Step& step, size_t index) {
  return {step, step.instruction.types[index], exec::conversion_flushes(step.instruction, index)};
}

Value round_to_whole(Step& step, const Value& number) {
  constexpr std::array kIntrinsics = {"nearbyint", "trunc", "floor", "ceil"};
  const std::optional<size_t> rounding =
      step.take_one({Modifier::Rni, Modifier::Rzi, Modifier::Rmi, Modifier::Rpi});
  return rounding ? call(kIntrinsics[*rounding], {number}) : number;
}

Value float_to_integer(Step& step, IntegerType to) {
  const RealType from = real_type(step, 1);
  step.take(Modifier::Sat);  // these always saturate
  const Value number = round_to_whole(step, from.read(0));
  const Value is_low = compare("ole", number, number.real(static_cast<double>(to.lowest())));
  const Value is_high = compare("oge", number, number.real(static_cast<double>(to.highest() + 1)));
  const Value converted = convert(to.is_signed ? "fptosi" : "fptoui", number, {to.bits});
  const auto unless = [](const Value& condition, __int128 instead, const Value& otherwise) {
    return select(condition, otherwise.integer(static_cast<uint64_t>(instead)), otherwise);
  };
  const Value clamped = unless(is_high, to.highest(), unless(is_low, to.lowest(), converted));
  return unless(is_nan(number), from.bits() == 64 || to.bits == 64 ? __int128{1} << (to.bits - 1) : 0,
                clamped);
}

Value float_to_float(Step& step) {
  const RealType to = real_type(step, 0);
  const RealType from = real_type(step, 1);
  if (from.count() != 1) throw Unsupported{};
  step.take(Modifier::Rn);
  if (to.count() == 2 && step.instruction.operands.size() != 3) throw Unsupported{};
  std::vector<Value> parts;
  for (uint32_t part = 0; part < to.count(); ++part) {
    const Value number = to.count() == 1 ? round_to_whole(step, from.read(0)) : from.read(1 - part);
    parts.push_back(to.encode(limit(step, number)));
  }
  return pack(parts);
}

// An integer that an f32 does not hold exactly is beyond the range of f16 anyway.
Value integer_to_float(Step& step, IntegerType from) {
  const Type to = step.instruction.type();
  const bool is_narrow = to == Type::F16 || (to == Type::BF16 && from.bits <= 16);
  if (to != Type::F32 && to != Type::F64 && !is_narrow) throw Unsupported{};
  step.take(Modifier::Rn);
  const Value number = convert(from.is_signed ? "sitofp" : "uitofp", step.source(0, from.bits),
                               to == Type::F64 ? kDouble : kSingle);
  return is_narrow ? real_type(step, 0).encode(number) : as_bits(number);
}

// Ties go away from zero.
Value round_to_tf32(Step& step) {
  constexpr uint64_t kDropped = exec::low_bits(13);
  if (!step.take(Modifier::Rna) || step.instruction.types[1] != Type::F32) throw Unsupported{};
  const Value bits = step.source(0, 32);
  return select(is_nan(as_float(bits)), bits, bits + bits.integer(kDropped / 2 + 1)) & ~kDropped;
}

}  // namespace

void lower_conversion(Step& step) {
  const Type to = step.instruction.types[0];
  const Type from = step.instruction.types[1];
  if (step.instruction.opcode != Opcode::Cvt) throw Unsupported{};
  for (const Type type : {to, from}) {
    if (!is_float(type) && (!is_integer(type) || !scalar_type_of(type))) throw Unsupported{};
  }
  if (to == Type::TF32) return step.result(round_to_tf32(step));
  step.take(Modifier::Ftz);
  if (is_float(to))
    return step.result(is_float(from) ? float_to_float(step) : integer_to_float(step, IntegerType::of(from)));
  step.result(float_to_integer(step, IntegerType::of(to)), 0, is_signed(to));
}

}  // namespace kernspect::jit
