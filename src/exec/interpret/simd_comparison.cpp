#include "exec/interpret/comparison.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

template <class T, class Test>
void compare_rows(const Op& op, Machine& machine) {
  const Registers& registers = machine.registers;
  const uint32_t inversion = op.inverts ? kWholeWarp : 0;
  const auto* a = registers.row<const Held<T>>(op.in[op.swaps ? 1 : 0]);
  const auto* b = registers.row<const Held<T>>(op.in[op.swaps ? 0 : 1]);
  for (uint32_t warp = 0, warps = machine.active_warps(); warp < warps;
       ++warp, a += kWarpSize, b += kWarpSize) {
    const uint32_t lanes = machine.active().warps[warp];
    if (lanes == 0) continue;
    Held<T> bits = 0;
    for (size_t i = 0; i < kWarpSize; ++i)
      bits |= kLaneBits<Held<T>>[i] & (Test()(from_held<T>(a[i]), from_held<T>(b[i])) ? ~Held<T>{0} : 0);
    registers.set_predicate(op.out[0], warp, lanes, static_cast<uint32_t>(bits) ^ inversion);
  }
}

// Every operator but the ordered "not equal" is <, <= or ==, perhaps swapped and perhaps inverted.
template <class T>
void vectorize_setp(Op& op) {
  uint32_t outcomes = accepted_outcomes(*op.source);
  if (!std::is_floating_point_v<T> && outcomes == (kLess | kGreater)) outcomes |= kUnordered;
  const bool inverts = (outcomes & kUnordered) != 0;
  if (inverts) outcomes ^= kLess | kEqual | kGreater | kUnordered;
  if (((outcomes & kLess) != 0 && (outcomes & kGreater) != 0) || !holds<T>(op.in[0]) || !holds<T>(op.in[1]))
    return;
  op.inverts = inverts;
  op.swaps = (outcomes & kGreater) != 0;
  if (outcomes == kEqual) return use_simd<compare_rows<T, std::equal_to<>>>(op);
  (outcomes & kEqual) != 0 ? use_simd<compare_rows<T, std::less_equal<>>>(op)
                           : use_simd<compare_rows<T, std::less<>>>(op);
}

template <class T>
void select_rows(const Op& op, Machine& machine) {
  const Registers& registers = machine.registers;
  const T* a = registers.row<const T>(op.in[0]);
  const T* b = registers.row<const T>(op.in[1]);
  T* out = registers.row<T>(op.out[0]);
  for (uint32_t warp = 0, warps = machine.active_warps(); warp < warps;
       ++warp, a += kWarpSize, b += kWarpSize, out += kWarpSize) {
    const uint32_t lanes = machine.active().warps[warp];
    const uint32_t bits = registers.predicate(op.in[2], warp);
    if (lanes != 0) write_warp(out, lanes, [&](size_t i) { return select<T>(bits, i, a[i], b[i]); });
  }
}

template <class T>
void vectorize_selp(Op& op) {
  if (holds<T>(op.out[0]) && holds<T>(op.in[0]) && holds<T>(op.in[1]) && op.in[2].width == Width::Predicate)
    use_simd<select_rows<T>>(op);
}

}  // namespace

void vectorize_comparison(Op& op) {
  const Instruction& instruction = *op.source;
  if (op.out.size() != 1 || simd_level() == SimdLevel::None) return;
  if (instruction.opcode == Opcode::Selp)
    return bits_of(instruction.type()) == 64 ? vectorize_selp<uint64_t>(op) : vectorize_selp<uint32_t>(op);
  if (op.in.size() != 2 || op.out[0].width != Width::Predicate || instruction.has(Modifier::Ftz)) return;
  switch (instruction.type()) {
    case Type::S16: return vectorize_setp<int16_t>(op);
    case Type::S32: return vectorize_setp<int32_t>(op);
    case Type::S64: return vectorize_setp<int64_t>(op);
    case Type::B32:
    case Type::U32: return vectorize_setp<uint32_t>(op);
    case Type::B64:
    case Type::U64: return vectorize_setp<uint64_t>(op);
    case Type::F32: return vectorize_setp<float>(op);
    case Type::F64: return vectorize_setp<double>(op);
    default: return;
  }
}

}  // namespace kernspect::exec
