// How addresses pass through arithmetic. Adding a number to an address keeps its base. Multiplying one leaves
// a number, of which the base is now only an influence.
//
// A kernel may still put a pointer together again from its pieces, and missing that would make us call a
// buffer unused or read-only. So no integer operation forgets an origin, unless its result is too small to
// hold any byte of a pointer.
#include "ptx/analysis/arithmetic.hpp"

#include <algorithm>

namespace kernspect::ptx {
namespace {

constexpr uint64_t kSmallestByteMask = 0xff;

bool is_small_constant(const Value& value) {
  return value.is_constant() && value.number.bits < kSmallestByteMask;
}

// Returns `value` as an operand that is multiplied or used as an offset, and notes that it is therefore a
// number.
Value scale(const Value& value, Evidence& evidence) {
  evidence.count_as_number(value);
  return as_number(evidence.origins, value);
}

Value subtract(const Value& a, const Value& b, Evidence& evidence) {
  const bool takes_offset = a.is_whole_address() && !b.is_address;
  const Value taken = takes_offset ? scale(b, evidence) : as_number(evidence.origins, b);
  Value result = mix(evidence.origins, a, taken);
  result.number = a.number - taken.number;
  if (b.bases == 0) return result;
  evidence.add(result.subtracted, b.bases);
  if (!takes_offset) {
    result.doubtful = result.bases;
    result.is_address = false;
  }
  return result;
}

Value multiply(const Value& a, const Value& b, Evidence& evidence) {
  if (b == Value::constant(1)) return a;
  if (a == Value::constant(1)) return b;
  const Value left = scale(a, evidence);
  const Value right = scale(b, evidence);
  Value result = mix(evidence.origins, left, right);
  result.number = left.number * right.number;
  return result;
}

Value multiply(const Instruction& instruction, const Value& a, const Value& b, Evidence& evidence) {
  Value product = multiply(a, b, evidence);
  if (!instruction.has(Modifier::Hi)) return product;
  product = as_number(evidence.origins, as_partial(product));
  if (product.axes != 0) product.axes |= kOtherAxes;  // this is how compilers divide by a constant
  return product;
}

// Returns the result of an operation that keeps only the low bits of `value`, which are too few to be an
// address.
Value low_part(const Value& value, LowBits number, Evidence& evidence) {
  evidence.add(evidence.inspected, value.bases);
  return {.number = number, .axes = value.axes};
}

Value bitwise_and(const Value& a, const Value& b, Evidence& evidence) {
  const auto zeros_of = [](const Value& value) {
    return value.bases == 0 ? value.number.trailing_zeros() : 0;
  };
  const LowBits zeros = LowBits::of(0, std::max(zeros_of(a), zeros_of(b)));
  if (is_small_constant(b)) return low_part(a, zeros, evidence);
  if (is_small_constant(a)) return low_part(b, zeros, evidence);
  Value result = mix(evidence.origins, a, b);
  evidence.add(evidence.inspected, result.bases);
  if (result.bases == 0) result.number = zeros;
  // Unless the mask keeps the high bits, as rounding an address down does, this is no longer one.
  const Value& mask = a.is_constant() ? a : b;
  constexpr uint64_t kHighAddressBits = 0xffff'0000'0000;
  if (mask.is_constant() && (mask.number.bits & kHighAddressBits) != kHighAddressBits)
    result.is_partial = result.bases != 0;
  return result;
}

// Notes that an index has been masked. It then repeats across the grid, so it no longer counts elements.
Value wrapped(Value value) {
  if (value.axes == kGlobalX) value.axes |= kOtherAxes;
  return value;
}

Value bitwise_or(const Instruction& instruction, const Value& a, const Value& b, Evidence& evidence) {
  Value result = mix(evidence.origins, a, b);
  // Compilers add to an aligned variable's address with `or`.
  const bool is_exact = a.number.is_exact() && b.is_constant() && instruction.opcode == Opcode::Or;
  const auto is_box = [](const Origin& origin) { return origin.is_box(); };
  if (is_exact && std::ranges::all_of(evidence.origins.members(a.bases), is_box) &&
      (a.number.bits & b.number.bits) == 0) {
    result.number = a.number + b.number;
  } else if (result.bases == 0) {
    result.number = LowBits::of(0, std::min(a.number.trailing_zeros(), b.number.trailing_zeros()));
  }
  return result;
}

Value shift_left(const Value& value, const Value& amount, Evidence& evidence) {
  if (value.is_partial) return as_partial(value);  // perhaps the high half, going back to its place
  const bool is_known = amount.is_constant() && amount.number.bits < 64;
  return multiply(value, is_known ? Value::constant(uint64_t{1} << amount.number.bits) : as_partial(amount),
                  evidence);
}

Value divide(const Instruction& instruction, const Value& a, const Value& b, Evidence& evidence) {
  Value result;
  if (instruction.opcode == Opcode::Shr) {
    result = as_partial(a);
  } else if (instruction.opcode == Opcode::Rem && is_small_constant(b)) {
    result = low_part(a, {}, evidence);
  } else if (instruction.opcode == Opcode::Rem) {
    evidence.add(evidence.inspected, a.bases);
    result = mix(evidence.origins, as_number(evidence.origins, a), scale(b, evidence));
  } else {
    result = mix(evidence.origins, scale(a, evidence), scale(b, evidence));
  }
  if (result.axes != 0) result.axes |= kOtherAxes;  // a row or a warp, no longer an element
  return result;
}

Value convert(const Instruction& instruction, const Value& value, Evidence& evidence) {
  const Type to = instruction.types[0];
  const Type from = instruction.types[1];
  if (is_float(from)) return {};
  if (is_float(to)) {
    evidence.count_as_number(value);
    return {};
  }
  Value result = value;
  if (bits_of(to) < bits_of(from)) {
    result.is_partial = result.bases != 0;
    if (!result.number.is_exact() || result.number.bits >> (bits_of(to) - 1) != 0) {
      result.number = LowBits::of(result.number.bits, std::min<uint32_t>(result.number.count, bits_of(to)));
    }
  }
  if (instruction.has(Modifier::Sat)) result.number = {};
  return result;
}

// Notes what a comparison of `index` with `bound` shows of a parameter, as `i < n` shows that `n` may count
// elements.
void note_bound(const Value& index, const Value& bound, Evidence& evidence) {
  if (bound.copy_of != 0 && index.axes == kGlobalX) evidence.x_bounds.insert(bound.copy_of - 1);
  if (bound.copy_of != 0 && (index.axes & kOtherAxes) != 0) evidence.has_other_bounds = true;
  if (index.bases == 0 && index.influences == 0 && !index.is_constant() && !bound.is_partial)
    evidence.count_as_number(bound);
}

void compare(const Instruction& instruction, const Value& a, const Value& b, Evidence& evidence) {
  if (instruction.has(Modifier::Eq) || instruction.has(Modifier::Ne)) return;
  note_bound(a, b, evidence);
  note_bound(b, a, evidence);
}

Value mix_all(std::span<const Value> sources, Evidence& evidence) {
  Value result;
  for (const Value& source : sources) result = mix(evidence.origins, result, as_partial(source));
  return as_partial(result);
}

}  // namespace

Value add(const Value& a, const Value& b, Evidence& evidence) {
  // What is added to a sure address is an offset, however wide it is.
  if (a.is_whole_address() && !b.is_whole_address() && b.bases != 0)
    return add(a, scale(b, evidence), evidence);
  if (b.is_whole_address() && !a.is_whole_address() && a.bases != 0)
    return add(scale(a, evidence), b, evidence);
  Value result = mix(evidence.origins, a, b);
  if (a.bases == 0 || b.bases == 0) result.number = a.number + b.number;
  return result;
}

Value evaluate(const Instruction& instruction, std::span<const Value> sources, Evidence& evidence) {
  Origins& origins = evidence.origins;
  switch (instruction.opcode) {
    case Opcode::Mov:
    case Opcode::Shfl: return sources[0];
    case Opcode::Selp:
    case Opcode::Slct: return join(origins, sources[0], sources[1]);
    case Opcode::Cvt: return convert(instruction, sources[0], evidence);
    default: break;
  }
  if (is_float(instruction.type()) || instruction.type() == Type::Pred) return {};
  switch (instruction.opcode) {
    case Opcode::Add: return add(sources[0], sources[1], evidence);
    case Opcode::Sub: return subtract(sources[0], sources[1], evidence);
    case Opcode::Neg: return subtract(Value::constant(0), sources[0], evidence);
    case Opcode::Mul:
    case Opcode::Mul24: return multiply(instruction, sources[0], sources[1], evidence);
    case Opcode::Mad:
    case Opcode::Mad24:
      return add(multiply(instruction, sources[0], sources[1], evidence), sources[2], evidence);
    case Opcode::Shl: return shift_left(sources[0], sources[1], evidence);
    case Opcode::Shr:
    case Opcode::Div:
    case Opcode::Rem: return divide(instruction, sources[0], sources[1], evidence);
    case Opcode::And: return wrapped(bitwise_and(sources[0], sources[1], evidence));
    case Opcode::Or:
    case Opcode::Xor: return bitwise_or(instruction, sources[0], sources[1], evidence);
    case Opcode::Bfi: return mix(origins, as_partial(sources[0]), sources[1]);
    case Opcode::Min:
    case Opcode::Max: return join(origins, sources[0], sources[1]);
    case Opcode::Set:
    case Opcode::Setp:
      if (!is_float(instruction.operand_type(1))) compare(instruction, sources[0], sources[1], evidence);
      return {};
    default: return mix_all(sources, evidence);
  }
}

}  // namespace kernspect::ptx
