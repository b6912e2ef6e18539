#include "exec/interpret/simd.hpp"
#include "exec/ir/comparison.hpp"

namespace kernspect::exec {
namespace {

template <class T, class Test, bool kInverts>
void compare_rows(const Op& op, Block& block) {
  const Registers& registers = block.registers;
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
    const auto* a = registers.row<const Held<T>>(op.in[0]) + size_t{warp} * kWarpSize;
    const auto* b = registers.row<const Held<T>>(op.in[1]) + size_t{warp} * kWarpSize;
    Held<T> bits = 0;
    for (size_t i = 0; i < kWarpSize; ++i)
      bits |= kLaneBits<Held<T>>[i] & (Test()(from_held<T>(a[i]), from_held<T>(b[i])) ? ~Held<T>{0} : 0);
    registers.set_predicate(op.out[0], warp, lanes, static_cast<uint32_t>(kInverts ? ~bits : bits));
  });
}

template <class T, bool kInverts>
void use_test(Binder& in, uint32_t outcomes) {
  if (outcomes == kEqual) use_simd<compare_rows<T, std::equal_to<>, kInverts>>(in);
  if (outcomes == kLess) use_simd<compare_rows<T, std::less<>, kInverts>>(in);
  if (outcomes == kGreater) use_simd<compare_rows<T, std::greater<>, kInverts>>(in);
  if constexpr (std::is_floating_point_v<T>) {
    if (outcomes == (kLess | kEqual)) use_simd<compare_rows<T, std::less_equal<>, kInverts>>(in);
    if (outcomes == (kGreater | kEqual)) use_simd<compare_rows<T, std::greater_equal<>, kInverts>>(in);
  }
}

// An operator that holds for NaNs is the opposite of one that does not. For integers, so is any that holds
// for two outcomes.
template <class T>
void vectorize_setp(Binder& in) {
  if (!holds<T>(in.op.in[0]) || !holds<T>(in.op.in[1])) return;
  Form form(in.instruction);
  uint32_t outcomes = take_comparison(form);
  if (!std::is_floating_point_v<T> && std::popcount(outcomes) == 2) outcomes |= kUnordered;
  if ((outcomes & kUnordered) == 0) return use_test<T, false>(in, outcomes);
  use_test<T, true>(in, outcomes ^ (kLess | kEqual | kGreater | kUnordered));
}

template <class T>
void select_rows(const Op& op, Block& block) {
  const Registers& registers = block.registers;
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
    const size_t first = size_t{warp} * kWarpSize;
    const T* a = registers.row<const T>(op.in[0]) + first;
    const T* b = registers.row<const T>(op.in[1]) + first;
    const uint32_t bits = registers.predicate(op.in[2], warp);
    write_warp(registers.row<T>(op.out[0]) + first, lanes,
               [&](size_t i) { return select<T>(bits, i, a[i], b[i]); });
  });
}

template <class T>
void vectorize_selp(Binder& in) {
  const Op& op = in.op;
  if (holds<T>(op.out[0]) && holds<T>(op.in[0]) && holds<T>(op.in[1]) && op.in[2].width == Width::Predicate)
    use_simd<select_rows<T>>(in);
}

}  // namespace

void vectorize_comparison(Binder& in) {
  const Op& op = in.op;
  const Instruction& instruction = in.instruction;
  if (op.out.size() != 1 || simd_level() == SimdLevel::None) return;
  if (instruction.opcode == Opcode::Selp)
    return bits_of(instruction.type()) == 64 ? vectorize_selp<uint64_t>(in) : vectorize_selp<uint32_t>(in);
  if (op.in.size() != 2 || op.out[0].width != Width::Predicate || instruction.has(Modifier::Ftz)) return;
  switch (instruction.type()) {
    case Type::S16: return vectorize_setp<int16_t>(in);
    case Type::S32: return vectorize_setp<int32_t>(in);
    case Type::S64: return vectorize_setp<int64_t>(in);
    case Type::B32:
    case Type::U32: return vectorize_setp<uint32_t>(in);
    case Type::B64:
    case Type::U64: return vectorize_setp<uint64_t>(in);
    case Type::F32: return vectorize_setp<float>(in);
    case Type::F64: return vectorize_setp<double>(in);
    default: return;
  }
}

}  // namespace kernspect::exec
