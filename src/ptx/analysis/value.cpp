#include "ptx/analysis/value.hpp"

#include <algorithm>
#include <bit>

namespace kernspect::ptx {

LowBits LowBits::of(uint64_t bits, uint32_t count) {
  if (count >= 64) return exactly(bits);
  return {bits & ((uint64_t{1} << count) - 1), static_cast<uint8_t>(count)};
}

uint32_t LowBits::trailing_zeros() const {
  return std::min<uint32_t>(count, std::countr_zero(bits));
}

LowBits operator+(LowBits a, LowBits b) {
  return LowBits::of(a.bits + b.bits, std::min(a.count, b.count));
}

LowBits operator-(LowBits a, LowBits b) {
  return LowBits::of(a.bits - b.bits, std::min(a.count, b.count));
}

LowBits operator*(LowBits a, LowBits b) {
  return LowBits::of(a.bits * b.bits, std::min(a.count + b.trailing_zeros(), b.count + a.trailing_zeros()));
}

Value join(Origins& origins, const Value& a, const Value& b) {
  if (!a.is_set || a == b) return b;
  if (!b.is_set) return a;
  const auto agreeing = static_cast<uint8_t>(std::countr_zero(a.number.bits ^ b.number.bits));
  return {.bases = origins.unite(a.bases, b.bases),
          .doubtful = origins.unite(a.doubtful, b.doubtful),
          .influences = origins.unite(a.influences, b.influences),
          .subtracted = origins.unite(a.subtracted, b.subtracted),
          .number = LowBits::of(a.number.bits, std::min({a.number.count, b.number.count, agreeing})),
          .copy_of = a.copy_of == b.copy_of ? a.copy_of : 0,
          .axes = static_cast<uint8_t>(a.axes | b.axes),
          .is_address = a.is_address && b.is_address,
          .is_partial = a.is_partial || b.is_partial};
}

bool widen(Origins& origins, Value& value, const Value& other) {
  const Value joined = join(origins, value, other);
  if (joined == value) return false;
  value = joined;
  return true;
}

Value as_number(Origins& origins, Value value) {
  return {.influences = origins.unite(value.influences, value.bases),
          .subtracted = value.subtracted,
          .number = value.bases == 0 ? value.number : LowBits{},
          .axes = value.axes};
}

Value as_partial(Value value) {
  value.is_partial = value.bases != 0;
  value.is_set = true;
  value.number = {};
  value.copy_of = 0;
  return value;
}

Value mix(Origins& origins, const Value& a, const Value& b) {
  Value result = join(origins, a, b);
  result.is_set = true;
  result.number = {};
  result.copy_of = 0;
  if (a.bases == 0 || b.bases == 0) {
    result.is_address = a.is_address || b.is_address;
  } else if (a.bases == b.bases && a.is_partial && b.is_partial) {
    result.is_partial = false;
  } else {
    result.doubtful = result.bases;
  }
  return result;
}

}  // namespace kernspect::ptx
