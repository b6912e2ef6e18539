// The operations of ir/scalar.hpp that LLVM spells differently, and those that no CPU has for vectors.
#include "exec/compile/frame.hpp"
#include "exec/compile/value.hpp"

namespace kernspect::jit {

Value is_equal(const Value& a, const Value& b) {
  return a.constant && b.constant ? make_constant(*a.code, 1, a.constant == b.constant ? 1 : 0)
                                  : compare("eq", a, b);
}

Value is_less(const Value& a, const Value& b, bool is_signed) {
  if (!a.constant || !b.constant) return compare(is_signed ? "slt" : "ult", a, b);
  const uint64_t flip = is_signed ? uint64_t{1} << (a.width() - 1) : 0;
  return make_constant(*a.code, 1, (*a.constant ^ flip) < (*b.constant ^ flip) ? 1 : 0);
}

Value shift_left(const Value& a, const Value& count) {
  return binary("shl", a, count);
}

Value shift_right(const Value& a, const Value& count, bool is_signed) {
  return binary(is_signed ? "ashr" : "lshr", a, count);
}

Value count_ones(const Value& a) {
  return call("ctpop", {a});
}

Value leading_zeros(const Value& a) {
  return call("ctlz", {a}, "i1 false");
}

Value reverse_bits(const Value& a) {
  return call("bitreverse", {a});
}

// For 32 bits, a quotient of doubles has the right whole part.
Value quotient(const Value& a, const Value& b) {
  constexpr Element kDouble{64, true};
  const bool is_shift = b.constant && std::has_single_bit(*b.constant);
  if (is_shift) return a >> std::countr_zero(*b.constant);
  if ((a.is_uniform() && b.is_uniform()) || (b.constant && a.width() < 64)) return binary("udiv", a, b);
  if (a.width() < 64)
    return convert("fptoui", convert("uitofp", a, kDouble) / convert("uitofp", b, kDouble), a.type);
  return lane_by_lane(a, b, [&](const std::string& left, const std::string& right) {
    return a.code->value("udiv i64 {}, {}", left, b.constant ? b.scalar() : right);
  });
}

Value upper_half(const Value& a, const Value& b) {
  Code& code = *a.code;
  return lane_by_lane(a, b, [&code](const std::string& left, const std::string& right) {
    const std::string wide = code.resize(left, 64, 128);
    const std::string product = code.value("mul i128 {}, {}", wide, code.resize(right, 64, 128));
    return code.resize(code.value("lshr i128 {}, 64", product), 128, 64);
  });
}

Value lane_by_lane(const Value& a, const Value& b,
                   const std::function<std::string(const std::string&, const std::string&)>& compute) {
  Code& code = *a.code;
  if (a.is_uniform() && b.is_uniform()) return make_uniform(code, a.width(), compute(a.scalar(), b.scalar()));
  const std::string type = a.type.name();
  const std::string first = code.advance(kFrame, offsetof(Frame, values));
  const std::string second = code.advance(first, uint64_t{exec::kWarpSize} * sizeof(uint64_t));
  code.statement("store {}, ptr {}, align 32", a.typed(), first);
  code.statement("store {}, ptr {}, align 32", b.typed(), second);
  code.for_each_lane(code.running, [&](const std::string& lane) {
    const std::string own = code.value("getelementptr {}, ptr {}, i64 {}", type, first, lane);
    const std::string left = code.value("load {}, ptr {}", type, own);
    const std::string right = code.value("load {}, ptr {}", type,
                                         code.value("getelementptr {}, ptr {}, i64 {}", type, second, lane));
    code.statement("store {} {}, ptr {}", type, compute(left, right), own);
  });
  return {&code, a.type, code.value("load {}, ptr {}, align 32", code.vector_of(a.type), first)};
}

}  // namespace kernspect::jit
