// Moves, and the commonest forms on floats, for whole warps.
#include <cfenv>
#include <cmath>

#include "exec/interpret/float_type.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

template <auto kCompute, class Result, class... Sources, size_t... kIndex>
void map_rows(const Op& op, Block& block, std::index_sequence<kIndex...>) {
  const std::tuple sources = {block.registers.row<const Held<Sources>>(op.in[kIndex])...};
  auto* const out = block.registers.row<Held<Result>>(op.out[0]);
  block.for_each_active_warp([&](size_t warp, uint32_t lanes) {
    const size_t first = warp * kWarpSize;
    write_warp(out + first, lanes, [&](size_t i) {
      return to_held<Result>(kCompute(from_held<Sources>(std::get<kIndex>(sources)[first + i])...));
    });
  });
}

template <auto kCompute, class Result, class... Sources>
void map(const Op& op, Block& block) {
  map_rows<kCompute, Result, Sources...>(op, block, std::index_sequence_for<Sources...>());
}

template <auto kCompute, class Result, class... Sources>
void use_deduced(Binder& in, Result (*)(Sources...)) {
  const Op& op = in.op;
  size_t index = 0;
  const bool fits = op.in.size() >= sizeof...(Sources) && holds<Result>(op.out[0]) &&
                    (holds<Sources>(op.in[index++]) && ...);
  if (fits) use_simd<map<kCompute, Result, Sources...>>(in);
}

// Uses `kCompute` for every lane, if the rows are as wide as its types.
template <auto kCompute>
void use(Binder& in) {
  use_deduced<kCompute>(in, kCompute);
}

// Replaces a NaN by the one that a GPU gives. For f32 that is always the same, and for f64 it comes from the
// sources.
template <class T, class... Sources>
T canonical(T value, Sources... sources) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? std::bit_cast<float>(0x7fffffffU) : value;
  } else {
    return with_first_nan(value, sources...);
  }
}

// clang-format off
template <class T> T copy(T a) { return a; }
template <class T> T add(T a, T b) { return canonical(a + b, a, b); }
template <class T> T subtract(T a, T b) { return canonical(a - b, a, b); }
template <class T> T multiply(T a, T b) { return canonical(a * b, a, b); }
template <class T> T divide(T a, T b) { return canonical(a / b, a, b); }
template <class T> T reciprocal(T a) { return canonical(1 / a, a); }
template <class T> T root(T a) { return canonical(std::sqrt(a), a); }
template <class T> T fused(T a, T b, T c) { return canonical(std::fma(a, b, c), a, b, c); }
template <class T> T negate(T a) { return -a; }
template <class T> T magnitude(T a) { return std::fabs(a); }
template <class From> float to_single(From a) { return canonical(static_cast<float>(a)); }
double to_double(float a) { return a; }
// clang-format on

float saturated(float a) {
  return a > 0 ? std::min(a, 1.0F) : 0.0F;
}

float flushed(float a) {
  return std::fabs(a) < std::numeric_limits<float>::min() ? std::copysign(0.0F, a) : a;
}

float flushed_exp2(float a) {
  return canonical(flushed(static_cast<float>(std::exp2(double{flushed(a)}))));
}

void copy_predicates(const Op& op, Block& block) {
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
    block.registers.set_predicate(op.out[0], warp, lanes, block.registers.predicate(op.in[0], warp));
  });
}

void vectorize_copy(Binder& in) {
  if (in.op.out[0].width == Width::Predicate && in.op.in[0].width == Width::Predicate)
    use_simd<copy_predicates>(in);
  use<copy<uint32_t>>(in);
  use<copy<uint64_t>>(in);
}

template <class T>
void vectorize_float(Binder& in) {
  if (in.instruction.type_count != 1) return;
  switch (in.instruction.opcode) {
    case Opcode::Add: return use<add<T>>(in);
    case Opcode::Sub: return use<subtract<T>>(in);
    case Opcode::Mul: return use<multiply<T>>(in);
    case Opcode::Div: return use<divide<T>>(in);
    case Opcode::Fma:
    case Opcode::Mad: return use<fused<T>>(in);
    case Opcode::Rcp: return use<reciprocal<T>>(in);
    case Opcode::Sqrt: return use<root<T>>(in);
    case Opcode::Neg: return use<negate<T>>(in);
    case Opcode::Abs: return use<magnitude<T>>(in);
    default: return;
  }
}

void vectorize_conversion(Binder& in) {
  const Type to = in.instruction.types[0];
  const Type from = in.instruction.types[1];
  if (to == Type::F32 && from == Type::S32) use<to_single<int32_t>>(in);
  if (to == Type::F32 && from == Type::U32) use<to_single<uint32_t>>(in);
  if (to == Type::F32 && from == Type::F64) use<to_single<double>>(in);
  if (to == Type::F64 && from == Type::F32) use<to_double>(in);
}

// Vectorises the instructions into which nvcc turns expf().
void vectorize_exponential(Binder& in, ptx::Modifiers others) {
  const Instruction& instruction = in.instruction;
  if (instruction.opcode == Opcode::Cvt && instruction.types[1] == Type::F32 && others.take(Modifier::Sat) &&
      others.empty())
    use<saturated>(in);
  if (instruction.opcode == Opcode::Ex2 && others.take(Modifier::Approx) && others.take(Modifier::Ftz) &&
      others.empty())
    use<flushed_exp2>(in);
  if (instruction.opcode != Opcode::Fma || instruction.type_count != 1 || !others.take(Modifier::Rm) ||
      !others.empty())
    return;
  use<fused<float>>(in);
  in.action.run = [run = std::move(in.action.run)](const Op& self, Block& block) {
    std::fesetround(FE_DOWNWARD);
    run(self, block);
    std::fesetround(FE_TONEAREST);
  };
}

}  // namespace

void vectorize_arithmetic(Binder& in) {
  const Instruction& instruction = in.instruction;
  const Type type = instruction.type();
  ptx::Modifiers others = instruction.modifiers;
  for (const Modifier plain : {Modifier::Rn, Modifier::Full, Modifier::To}) others.take(plain);
  if (in.op.out.size() != 1) return;
  if (type == Type::F32 && !others.empty()) vectorize_exponential(in, others);
  if (!others.empty()) return;
  if (instruction.opcode == Opcode::Cvt) return vectorize_conversion(in);
  if (instruction.opcode == Opcode::Mov || instruction.opcode == Opcode::Cvta) return vectorize_copy(in);
  if (type == Type::F32) vectorize_float<float>(in);
  if (type == Type::F64) vectorize_float<double>(in);
}

}  // namespace kernspect::exec
