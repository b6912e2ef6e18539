#include <cfenv>
#include <cmath>

#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

template <auto kCompute, class Result, class... Sources, size_t... kIndex>
void map_rows(const Op& op, Machine& machine, std::index_sequence<kIndex...>) {
  const std::tuple sources = {machine.registers.row<const Held<Sources>>(op.in[kIndex])...};
  auto* const out = machine.registers.row<Held<Result>>(op.out[0]);
  const Mask& active = machine.active();
  for (size_t warp = 0, warps = machine.active_warps(); warp < warps; ++warp) {
    const size_t first = warp * kWarpSize;
    if (active.warps[warp] == 0) continue;
    write_warp(out + first, active.warps[warp], [&](size_t i) {
      return to_held<Result>(kCompute(from_held<Sources>(std::get<kIndex>(sources)[first + i])...));
    });
  }
}

template <auto kCompute, class Result, class... Sources>
void map(const Op& op, Machine& machine) {
  map_rows<kCompute, Result, Sources...>(op, machine, std::index_sequence_for<Sources...>());
}

template <auto kCompute, class Result, class... Sources>
void use_deduced(Op& op, Result (*)(Sources...)) {
  size_t index = 0;
  const bool fits = op.in.size() >= sizeof...(Sources) && holds<Result>(op.out[0]) &&
                    (holds<Sources>(op.in[index++]) && ...);
  if (fits) use_simd<map<kCompute, Result, Sources...>>(op);
}

// Uses `kCompute` for every lane, if the rows are as wide as its types.
template <auto kCompute>
void use(Op& op) {
  use_deduced<kCompute>(op, kCompute);
}

// A GPU gives one NaN for every f32 operation.
template <class T>
T canonical(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(value) ? std::bit_cast<float>(0x7fffffffU) : value;
  return value;
}

// clang-format off
template <class T> T copy(T a) { return a; }
template <class T> T add(T a, T b) { return canonical<T>(a + b); }
template <class T> T subtract(T a, T b) { return canonical<T>(a - b); }
template <class T> T multiply(T a, T b) { return canonical<T>(a * b); }
template <class T> T divide(T a, T b) { return canonical<T>(a / b); }
template <class T> T reciprocal(T a) { return canonical<T>(1 / a); }
template <class T> T root(T a) { return canonical<T>(std::sqrt(a)); }
template <class T> T fused(T a, T b, T c) { return canonical<T>(std::fma(a, b, c)); }
template <class T> T multiply_add(T a, T b, T c) { return a * b + c; }
template <class T> T negate(T a) { return -a; }
template <class T> T magnitude(T a) { return std::fabs(a); }
template <class T> T least(T a, T b) { return a < b ? a : b; }
template <class T> T greatest(T a, T b) { return a < b ? b : a; }
template <class T> T both(T a, T b) { return a & b; }
template <class T> T either(T a, T b) { return a | b; }
template <class T> T one_of(T a, T b) { return a ^ b; }
template <class T> T invert(T a) { return ~a; }
template <class To, class From> To convert(From a) { return canonical(static_cast<To>(a)); }
template <class Wide, class T> uint64_t multiply_wide(T a, T b) { return Wide{a} * b; }
template <class Wide, class T> uint64_t multiply_add_wide(T a, T b, uint64_t c) { return Wide{a} * b + c; }
template <class Wide, class T> uint32_t multiply_high(T a, T b) { return Wide{a} * b >> 32; }
// clang-format on

template <class T>
T shift_left(T a, uint32_t count) {
  constexpr uint32_t kBits = sizeof(T) * 8;
  return (a << count % kBits) & (count < kBits ? ~T{0} : 0);
}

template <class T>
T shift_right(T a, uint32_t count) {
  constexpr uint32_t kBits = sizeof(T) * 8;
  if constexpr (std::is_signed_v<T>) return a >> std::min(count, kBits - 1);
  return (a >> count % kBits) & (count < kBits ? ~T{0} : 0);
}

float saturated(float a) {
  return a > 0 ? std::min(a, 1.0F) : 0.0F;
}

float flushed(float a) {
  return std::fabs(a) < std::numeric_limits<float>::min() ? std::copysign(0.0F, a) : a;
}

float flushed_exp2(float a) {
  return canonical(flushed(static_cast<float>(std::exp2(double{flushed(a)}))));
}

template <auto kCompute>
void map_predicates(const Op& op, Machine& machine) {
  const Registers& registers = machine.registers;
  for (uint32_t warp = 0; warp < machine.active_warps(); ++warp) {
    const uint32_t bits =
        kCompute(registers.predicate(op.in.front(), warp), registers.predicate(op.in.back(), warp));
    registers.set_predicate(op.out[0], warp, machine.active().warps[warp], bits);
  }
}

uint32_t neither(uint32_t a, uint32_t b) {
  return ~(a | b);
}

void vectorize_predicates(Op& op) {
  const auto is_predicate = [](Slot slot) { return slot.width == Width::Predicate; };
  if (!is_predicate(op.out[0]) || !std::ranges::all_of(op.in, is_predicate)) return;
  switch (op.source->opcode) {
    case Opcode::Mov:
    case Opcode::And: return use_simd<map_predicates<both<uint32_t>>>(op);
    case Opcode::Or: return use_simd<map_predicates<either<uint32_t>>>(op);
    case Opcode::Xor: return use_simd<map_predicates<one_of<uint32_t>>>(op);
    case Opcode::Not: return use_simd<map_predicates<neither>>(op);
    default: return;
  }
}

template <class T>
void vectorize_float(Op& op) {
  if (op.source->type_count != 1) return;
  switch (op.source->opcode) {
    case Opcode::Add: return use<add<T>>(op);
    case Opcode::Sub: return use<subtract<T>>(op);
    case Opcode::Mul: return use<multiply<T>>(op);
    case Opcode::Div: return use<divide<T>>(op);
    case Opcode::Fma:
    case Opcode::Mad: return use<fused<T>>(op);
    case Opcode::Rcp: return use<reciprocal<T>>(op);
    case Opcode::Sqrt: return use<root<T>>(op);
    case Opcode::Neg: return use<negate<T>>(op);
    case Opcode::Abs: return use<magnitude<T>>(op);
    default: return;
  }
}

// The low bits of these depend only on the low bits of their sources, so 16-bit types can share them.
template <class T>
void vectorize_wrapping(Op& op) {
  switch (op.source->opcode) {
    case Opcode::Cvta:
    case Opcode::Mov: return use<copy<T>>(op);
    case Opcode::Add: return use<add<T>>(op);
    case Opcode::Sub: return use<subtract<T>>(op);
    case Opcode::Mul: return use<multiply<T>>(op);
    case Opcode::Mad: return use<multiply_add<T>>(op);
    case Opcode::Neg: return use<negate<T>>(op);
    case Opcode::And: return use<both<T>>(op);
    case Opcode::Or: return use<either<T>>(op);
    case Opcode::Xor: return use<one_of<T>>(op);
    case Opcode::Not: return use<invert<T>>(op);
    case Opcode::Shl: return use<shift_left<T>>(op);
    default: return;
  }
}

template <class T>
void vectorize_ordered(Op& op) {
  if (op.source->opcode == Opcode::Min) use<least<T>>(op);
  if (op.source->opcode == Opcode::Max) use<greatest<T>>(op);
  if (op.source->opcode == Opcode::Shr) use<shift_right<T>>(op);
}

template <class Wide, class T>
void vectorize_long_product(Op& op) {
  const bool is_wide = op.source->has(Modifier::Wide);
  if (op.source->opcode == Opcode::Mul)
    is_wide ? use<multiply_wide<Wide, T>>(op) : use<multiply_high<Wide, T>>(op);
  if (op.source->opcode == Opcode::Mad && is_wide) use<multiply_add_wide<Wide, T>>(op);
}

void vectorize_conversion(Op& op) {
  const Type to = op.source->types[0];
  const Type from = op.source->types[1];
  if (to == Type::F32 && from == Type::S32) use<convert<float, int32_t>>(op);
  if (to == Type::F32 && from == Type::U32) use<convert<float, uint32_t>>(op);
  if (to == Type::F32 && from == Type::F64) use<convert<float, double>>(op);
  if (to == Type::F64 && from == Type::F32) use<convert<double, float>>(op);
  if (!is_integer(to) || !is_integer(from)) return;
  if (bits_of(to) == 64 && from == Type::S32) use<convert<int64_t, int32_t>>(op);
  if (bits_of(to) == 64 && from == Type::U32) use<convert<uint64_t, uint32_t>>(op);
  if (bits_of(to) == 32 && bits_of(from) == 64) use<convert<uint32_t, uint64_t>>(op);
  if (bits_of(to) == 32 && from == Type::U16) use<convert<uint32_t, uint16_t>>(op);
}

void vectorize_integer(Op& op) {
  const Type type = op.source->type();
  if (op.source->has(Modifier::Wide) || op.source->has(Modifier::Hi)) {
    if (type == Type::S32) vectorize_long_product<int64_t, int32_t>(op);
    if (type == Type::U32) vectorize_long_product<uint64_t, uint32_t>(op);
    return;
  }
  bits_of(type) == 64 ? vectorize_wrapping<uint64_t>(op) : vectorize_wrapping<uint32_t>(op);
  if (bits_of(type) == 32) is_signed(type) ? vectorize_ordered<int32_t>(op) : vectorize_ordered<uint32_t>(op);
  if (bits_of(type) == 64) is_signed(type) ? vectorize_ordered<int64_t>(op) : vectorize_ordered<uint64_t>(op);
}

// What nvcc makes of expf().
void vectorize_exponential(Op& op, ptx::Modifiers others) {
  const Instruction& instruction = *op.source;
  if (instruction.opcode == Opcode::Cvt && instruction.types[1] == Type::F32 && others.take(Modifier::Sat) &&
      others.empty())
    use<saturated>(op);
  if (instruction.opcode == Opcode::Ex2 && others.take(Modifier::Approx) && others.take(Modifier::Ftz) &&
      others.empty())
    use<flushed_exp2>(op);
  if (instruction.opcode != Opcode::Fma || instruction.type_count != 1 || !others.take(Modifier::Rm) ||
      !others.empty())
    return;
  use<fused<float>>(op);
  op.run = [run = std::move(op.run)](const Op& self, Machine& machine) {
    std::fesetround(FE_DOWNWARD);
    run(self, machine);
    std::fesetround(FE_TONEAREST);
  };
}

}  // namespace

void vectorize_arithmetic(Op& op) {
  const Instruction& instruction = *op.source;
  const Type type = instruction.type();
  ptx::Modifiers others = instruction.modifiers;
  for (const Modifier plain :
       {Modifier::Rn, Modifier::Lo, Modifier::Hi, Modifier::Wide, Modifier::Full, Modifier::To})
    others.take(plain);
  if (op.out.size() != 1) return;
  if (!others.empty()) return type == Type::F32 ? vectorize_exponential(op, others) : void();
  if (type == Type::Pred) return vectorize_predicates(op);
  if (instruction.opcode == Opcode::Cvt) return vectorize_conversion(op);
  if (instruction.opcode == Opcode::Mov || class_of(type) == ptx::TypeClass::Bits ||
      (is_integer(type) && scalar_type_of(type))) {
    return vectorize_integer(op);
  }
  if (type == Type::F32) vectorize_float<float>(op);
  if (type == Type::F64) vectorize_float<double>(op);
}

}  // namespace kernspect::exec
