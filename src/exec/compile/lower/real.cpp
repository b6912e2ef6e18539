#include "exec/compile/lower/real.hpp"

namespace kernspect::jit {
namespace {

Value round_to_brain(const Value& single) {
  const Value bits = as_bits(single);
  const Value is_odd = bits >> 16 & 1;
  return resize((bits + is_odd + bits.integer(0x7fff)) >> 16, 16);
}

}  // namespace

RealType::RealType(Step& step, Type type, bool flushes)
    : step_(step),
      is_brain_(type == Type::BF16 || type == Type::BF16x2),
      count_(type == Type::F16x2 || type == Type::BF16x2 ? 2 : 1),
      bits_(bits_of(type) / count_),
      flushes_(flushes) {
  const bool converts_halves = step.layout.vectors != Vectors::Baseline;
  const bool is_half = type == Type::F16 || type == Type::F16x2;
  if (type != Type::F32 && type != Type::F64 && !is_brain_ && !(is_half && converts_halves))
    throw Unsupported{};
}

const FloatFormat& RealType::format() const {
  if (bits_ == 16) return is_brain_ ? kBF16 : kF16;
  return bits_ == 32 ? kF32 : kF64;
}

// A result that is exactly the smallest normal number may have been rounded up to it, and .ftz may then flush
// it after all. That is rare, so it is left to the interpreter. Sums are exact there, and need no such care.
void RealType::avoid_rounding_up(const Value& bits) const {
  using enum ptx::Opcode;
  const Opcode opcode = step_.instruction.opcode;
  if (opcode == Add || opcode == Sub || opcode == Min || opcode == Max) return;
  const Value is_smallest = compare("eq", bits & format().nan(), bits.integer(format().smallest_normal()));
  step_.avoid(is_smallest);
}

Value RealType::flush(const Value& bits) const {
  if (!flushes_) return bits;
  const Value is_subnormal = compare("eq", bits & format().infinity(), bits.integer(0));
  return select(is_subnormal, bits & format().sign_bit(), bits);
}

Value RealType::read(size_t source, uint32_t part) const {
  const Value held = step_.source(source, bits_ * count_);
  if (bits_ > 16) return as_float(flush(bits_ == 32 ? held.with_any_nan() : held));
  const Value own = flush(resize(held >> part * bits_, bits_));
  return is_brain_ ? as_float(resize(own, 32) << 16) : convert("fpext", as_float(own), kSingle);
}

Value RealType::encode(const Value& number) const {
  if (bits_ == 64) {
    // Which NaN the host gives depends on the order of the operands, and LLVM may change that.
    step_.avoid(is_nan(number));
    return flush(as_bits(to_double(number)));
  }
  if (bits_ == 16 && number.type.bits == 64) throw Unsupported{};
  const Value rounded =
      number.type.bits == bits_ || is_brain_ ? number : convert("fptrunc", number, {bits_, true});
  const Value bits = flush(is_brain_ ? round_to_brain(rounded) : as_bits(rounded));
  if (flushes_) avoid_rounding_up(bits);
  if (bits_ == 32) return with_one_nan(bits);
  return select(is_nan(number), bits.integer(format().nan()), bits);
}

Value is_nan(const Value& number) {
  return compare("uno", number, number);
}

Value to_double(const Value& number) {
  return number.type.bits == 64 ? number : convert("fpext", number, kDouble);
}

Value limit(Step& step, const Value& number) {
  step.take(Modifier::Sat);
  step.take(Modifier::Relu);
  const Value zero = number.real(0);
  if (!step.instruction.has(Modifier::Sat))
    return step.instruction.has(Modifier::Relu) ? select(compare("ole", number, zero), zero, number) : number;
  const Value one = number.real(1);
  const Value positive = select(compare("ogt", number, zero), number, zero);
  return select(compare("olt", positive, one), positive, one);
}

Value pack(const std::vector<Value>& parts) {
  if (parts.size() == 1) return parts[0];
  const Value low = resize(parts[0], 32);
  return low | resize(parts[1], 32) << 16;
}

}  // namespace kernspect::jit
