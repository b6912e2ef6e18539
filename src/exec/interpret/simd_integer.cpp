// The commonest forms on integers, for whole warps. Each is the one meaning, compiled with its form as a
// constant, which leaves a plain loop.
#include "exec/interpret/simd.hpp"
#include "exec/ir/integer_meaning.hpp"
#include "exec/ir/scalar.hpp"

namespace kernspect::exec {
namespace {

constexpr IntegerType kU32 = {32, false};
constexpr IntegerType kS32 = {32, true};
constexpr IntegerType kU64 = {64, false};
constexpr IntegerType kS64 = {64, true};

constexpr IntegerForm conversion(IntegerType to, IntegerType from) {
  return {.opcode = Opcode::Cvt, .type = to, .second_type = from};
}

// clang-format off
constexpr auto kCommonForms = [] {
  using enum Opcode;
  using enum ProductPart;
  return std::to_array<IntegerForm>({
    {Add, kU32}, {Sub, kU32}, {Mul, kU32}, {Mad, kU32}, {Neg, kU32}, {And, kU32}, {Or, kU32}, {Xor, kU32}, {Not, kU32},
    {Add, kU64}, {Sub, kU64}, {Mul, kU64}, {Mad, kU64}, {Neg, kU64}, {And, kU64}, {Or, kU64}, {Xor, kU64}, {Not, kU64},
    {Shl, kU32}, {Shr, kU32}, {Shr, kS32}, {Min, kU32}, {Min, kS32}, {Max, kU32}, {Max, kS32}, {Bfe, kU32},
    {Shl, kU64}, {Shr, kU64}, {Shr, kS64}, {Min, kU64}, {Min, kS64}, {Max, kU64}, {Max, kS64},
    {Mul, kU32, High}, {Mul, kS32, High}, {Mul, kU32, Whole}, {Mul, kS32, Whole}, {Mad, kU32, Whole}, {Mad, kS32, Whole},
    conversion(kU64, kS32), conversion(kU64, kU32), conversion(kU32, kU64), conversion(kU32, {16, false}),
    {Popc, kU32}, {Clz, kU32}, {Bfind, kU32}, {.opcode = Bfind, .type = kU32, .gives_shift = true},
  });
}();
// clang-format on

constexpr bool has_long_result(const IntegerForm& form) {
  return form.type.bits == 64 || form.part == ProductPart::Whole;
}

template <size_t kIndex>
[[gnu::flatten]] void map_integer(const Op& op, Block& block) {
  static constexpr IntegerForm kForm = kCommonForms[kIndex];
  constexpr bool kIsWide =
      has_long_result(kForm) || kForm.part == ProductPart::High || kForm.second_type.bits == 64;
  using Number = Scalar<std::conditional_t<kIsWide, uint64_t, uint32_t>>;
  using Result = std::conditional_t<has_long_result(kForm), uint64_t, uint32_t>;
  const Registers& registers = block.registers;
  const auto row = [&](size_t index) {
    return registers.row<const void>(op.in[std::min(index, op.in.size() - 1)]);
  };
  const std::array rows = {row(0), row(1), row(2)};
  auto* const out = registers.row<Result>(op.out[0]);
  block.for_each_active_warp([&](size_t warp, uint32_t lanes) {
    write_warp(out + warp * kWarpSize, lanes, [&](size_t i) {
      const size_t lane = warp * kWarpSize + i;
      const auto source = [&](size_t index, uint32_t bits) {
        return bits == 64 ? Number(static_cast<const uint64_t*>(rows[index])[lane], bits)
                          : Number(static_cast<const uint32_t*>(rows[index])[lane], bits);
      };
      return static_cast<Result>(compute_integer(kForm, source).first.value);
    });
  });
}

// A row of predicates has a word for each warp, and the logic on a word is the same.
template <Opcode kOpcode>
[[gnu::flatten]] void map_predicates(const Op& op, Block& block) {
  static constexpr IntegerForm kForm = {kOpcode, kU32};
  const Registers& registers = block.registers;
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
    const auto source = [&](size_t index, uint32_t bits) {
      return Scalar<uint32_t>(registers.predicate(op.in[index], warp), bits);
    };
    registers.set_predicate(op.out[0], warp, lanes, compute_integer(kForm, source).first.value);
  });
}

void vectorize_predicates(Binder& in) {
  const auto is_predicate = [](Slot slot) { return slot.width == Width::Predicate; };
  if (!is_predicate(in.op.out[0]) || !std::ranges::all_of(in.op.in, is_predicate)) return;
  switch (in.instruction.opcode) {
    case Opcode::And: return use_simd<map_predicates<Opcode::And>>(in);
    case Opcode::Or: return use_simd<map_predicates<Opcode::Or>>(in);
    case Opcode::Xor: return use_simd<map_predicates<Opcode::Xor>>(in);
    case Opcode::Not: return use_simd<map_predicates<Opcode::Not>>(in);
    default: return;
  }
}

// Returns a commoner form that gives the same bits in a row of the result's width, or else `form` itself.
IntegerForm commonest_like(IntegerForm form) {
  using enum Opcode;
  // The low bits of these depend only on the low bits of their sources.
  constexpr std::array kWrapping = {Add, Sub, Mul, Mad, Neg, And, Or, Xor, Not, Shl};
  const bool wraps =
      form == IntegerForm{form.opcode, {16, false}} && std::ranges::count(kWrapping, form.opcode) != 0;
  if (wraps) form.type.bits = 32;
  if (form.opcode == Cvt && !form.saturates) form.type.is_signed = false;
  if (form.opcode == Cvt && !form.saturates && form.second_type.bits == 64)
    form.second_type.is_signed = false;
  return form;
}

template <size_t... kIndex>
void use_common_form(Binder& in, size_t index, std::index_sequence<kIndex...>) {
  constexpr std::array kUses = {+[](Binder& binder) { use_simd<map_integer<kIndex>>(binder); }...};
  if (index < kUses.size()) kUses[index](in);
}

}  // namespace

void vectorize_integer(Binder& in, const IntegerForm& form, const IntegerWidths& widths) {
  const Op& op = in.op;
  if (op.out.size() != 1) return;
  if (form.type.bits == 1) return vectorize_predicates(in);
  const auto fits = [](Slot slot, uint32_t bits) {
    return bits == 0 || slot.width == (bits == 64 ? Width::Long : Width::Word);
  };
  for (size_t i = 0; i < std::min(op.in.size(), widths.sources.size()); ++i) {
    if (!fits(op.in[i], widths.sources[i])) return;
  }
  if (!fits(op.out[0], widths.result)) return;
  use_common_form(in, std::ranges::find(kCommonForms, commonest_like(form)) - kCommonForms.begin(),
                  std::make_index_sequence<kCommonForms.size()>());
}

}  // namespace kernspect::exec
