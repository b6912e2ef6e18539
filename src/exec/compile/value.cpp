#include "exec/compile/value.hpp"

#include <bit>

#include "base/text.hpp"

namespace kernspect::jit {
namespace {

// No access has a longer one, and with it a line's length cannot overflow.
constexpr uint64_t kLongestStride = 1 << 20;

uint64_t all_ones(uint32_t bits) {
  return UINT64_MAX >> (64 - bits);
}

bool is_uniform(const Value& a) {
  return a.line && a.line->stride == 0;
}

Value with_line(Value value, Line line) {
  if (line.stride > std::min(kLongestStride, all_ones(value.type.bits))) return value;
  if (line.stride == 0 && line.holds == kTrue) return make_uniform(*value.code, value.type.bits, line.start);
  value.line = std::move(line);
  return value;
}

// The result's stride, where wrapping arithmetic proves that it has one. Requires: both have lines.
std::optional<uint64_t> proven_stride(std::string_view instruction, const Value& a, const Value& b) {
  const uint64_t left = a.line->stride;
  const uint64_t right = b.line->stride;
  if (left == 0 && right == 0) return 0;
  if (instruction == "add") return left + right;
  if (instruction == "sub") return left - right;
  if (instruction == "mul" && a.constant) return right * *a.constant;
  if (instruction == "mul" && b.constant) return left * *b.constant;
  if (instruction == "shl" && b.constant && *b.constant < a.type.bits) return left << *b.constant;
  return std::nullopt;
}

// Compilers build indices from bit fields of the thread's number. Requires: both have lines.
std::optional<uint64_t> likely_stride(std::string_view instruction, const Value& a, const Value& b) {
  if (instruction == "or" && (is_uniform(a) || is_uniform(b))) return a.line->stride + b.line->stride;
  if (!b.constant || !std::has_single_bit(a.line->stride)) return std::nullopt;
  const uint64_t varying = a.line->stride * (a.code->width - 1);
  if (instruction == "and" && (*b.constant & varying) == varying) return a.line->stride;
  if (instruction == "and" && (*b.constant & varying) == 0) return 0;
  const bool shifts_right = (instruction == "lshr" || instruction == "ashr") && *b.constant < a.type.bits;
  if (shifts_right && varying >> *b.constant == 0) return 0;
  return std::nullopt;
}

Value integer_or_float(std::string_view instruction, const Value& a, const Value& b) {
  return binary(fmt::format("{}{}", a.type.is_float ? "f" : "", instruction), a, b);
}

}  // namespace

Value Value::integer(uint64_t bits) const {
  return make_constant(*code, type.bits, bits);
}

Value Value::real(double number) const {
  return as_float(integer(type.bits == 64 ? std::bit_cast<uint64_t>(number)
                                          : std::bit_cast<uint32_t>(static_cast<float>(number))));
}

Value Value::with_any_nan() const {
  return any_nan.empty() ? *this : Value{code, type, any_nan};
}

Value make_constant(Code& code, uint32_t bits, uint64_t value) {
  value &= all_ones(bits);
  return {&code, {bits}, fmt::format("splat (i{} {})", bits, value), Line{std::to_string(value)}, value};
}

Value make_uniform(Code& code, uint32_t bits, const std::string& scalar) {
  const std::string type = code.vector_of({bits});
  if (bits == 1) {  // LLVM would broadcast it by way of a vector of words
    const std::string word = code.value("sext i1 {} to i{}", scalar, code.width);
    return {&code, {1}, code.value("bitcast i{} {} to {}", code.width, word, type), Line{scalar}};
  }
  const std::string one = code.value("insertelement {} poison, i{} {}, i32 0", type, bits, scalar);
  const std::string all =
      code.value("shufflevector {0} {1}, {0} poison, <{2} x i32> zeroinitializer", type, one, code.width);
  return {&code, {bits}, all, Line{scalar}};
}

Value spread(Code& code, uint32_t bits, const std::string& start, uint64_t stride) {
  std::vector<std::string> steps;
  for (uint64_t lane = 0; lane < code.width; ++lane)
    steps.push_back(fmt::format("i{} {}", bits, lane * stride & all_ones(bits)));
  return make_uniform(code, bits, start) + Value{&code, {bits}, "<" + join(steps, ", ") + ">"};
}

Value guess_line(Value value, uint64_t stride, const std::string& first) {
  Code& code = *value.code;
  if (!code.may_guess) return value;
  const uint32_t bits = value.type.bits;
  std::string distance = code.value("mul i64 {}, {}", kFirstLane, stride);
  if (bits < 64) distance = code.value("trunc i64 {} to i{}", distance, bits);
  const std::string start = code.value("sub i{} {}, {}", bits, first, distance);
  std::string holds = nowhere(compare("ne", value, spread(code, bits, start, stride)));
  return with_line(std::move(value), {start, stride, std::move(holds)});
}

Value binary(std::string_view instruction, const Value& a, const Value& b) {
  Code& code = *a.code;
  Value result{&code, a.type, code.value("{} {}, {}", instruction, a.typed(), b.name)};
  if (!a.line || !b.line) return result;
  if (const std::optional<uint64_t> stride = proven_stride(instruction, a, b)) {
    const std::string start =
        code.value("{} {} {}, {}", instruction, a.type.name(), a.line->start, b.line->start);
    return with_line(result, {start, *stride, code.both(a.line->holds, b.line->holds)});
  }
  const std::optional<uint64_t> stride = likely_stride(instruction, a, b);
  if (!stride) return result;
  return guess_line(result, *stride, code.value("extractelement {}, i64 {}", result.typed(), kFirstLane));
}

// clang-format off
Value operator+(const Value& a, const Value& b) { return integer_or_float("add", a, b); }
Value operator-(const Value& a, const Value& b) { return integer_or_float("sub", a, b); }
Value operator*(const Value& a, const Value& b) { return integer_or_float("mul", a, b); }
Value operator/(const Value& a, const Value& b) { return binary("fdiv", a, b); }
Value operator&(const Value& a, const Value& b) { return binary("and", a, b); }
Value operator|(const Value& a, const Value& b) { return binary("or", a, b); }
Value operator^(const Value& a, const Value& b) { return binary("xor", a, b); }
Value operator~(const Value& a) { return a ^ a.integer(UINT64_MAX); }
Value operator&(const Value& a, uint64_t mask) { return a & a.integer(mask); }
Value operator<<(const Value& a, uint32_t count) { return binary("shl", a, a.integer(count)); }
Value operator>>(const Value& a, uint32_t count) { return binary("lshr", a, a.integer(count)); }
// clang-format on

Value operator-(const Value& a) {
  return a.type.is_float ? Value{a.code, a.type, a.code->value("fneg {}", a.typed())} : a.integer(0) - a;
}

Value compare(std::string_view test, const Value& a, const Value& b) {
  Code& code = *a.code;
  Value result{
      &code, {1}, code.value("{}cmp {} {}, {}", a.type.is_float ? 'f' : 'i', test, a.typed(), b.name)};
  if (!is_uniform(a) || !is_uniform(b)) return result;
  const std::string start =
      code.value("icmp {} {} {}, {}", test, a.type.name(), a.line->start, b.line->start);
  return with_line(result, {start, 0, code.both(a.line->holds, b.line->holds)});
}

Value select(const Value& condition, const Value& a, const Value& b) {
  Code& code = *a.code;
  Value result{&code, a.type, code.value("select {}, {}, {}", condition.typed(), a.typed(), b.typed())};
  if (!a.any_nan.empty() || !b.any_nan.empty())
    result.any_nan = select(condition, a.with_any_nan(), b.with_any_nan()).name;
  if (!is_uniform(condition) || !a.line || !b.line || a.line->stride != b.line->stride) return result;
  const std::string start = code.value("select i1 {0}, {1} {2}, {1} {3}", condition.line->start,
                                       a.type.name(), a.line->start, b.line->start);
  const std::string holds = code.both(condition.line->holds, code.both(a.line->holds, b.line->holds));
  return with_line(result, {start, a.line->stride, holds});
}

Value resize(const Value& a, uint32_t bits, bool is_signed) {
  Code& code = *a.code;
  const uint32_t from = a.type.bits;
  if (bits == from) return a;
  if (a.constant) {
    const bool is_negative = is_signed && *a.constant >> (from - 1) != 0;
    return make_constant(code, bits, *a.constant | (is_negative ? ~all_ones(from) : 0));
  }
  const char* extension = is_signed ? "sext" : "zext";
  const char* instruction = bits < from ? "trunc" : extension;
  Value result = convert(instruction, a, {bits});
  if (!a.line) return result;
  Line line = *a.line;
  line.start = code.value("{} i{} {} to i{}", instruction, from, a.line->start, bits);
  if (bits > from && line.stride != 0) {
    // A line that wraps around is no longer one when it is widened.
    const uint64_t length = line.stride * (code.width - 1);
    const uint64_t highest = all_ones(is_signed ? from - 1 : from);
    if (length > highest) return result;
    line.holds = code.both(line.holds, code.value("icmp {} i{} {}, {}", is_signed ? "sle" : "ule", from,
                                                  a.line->start, highest - length));
  }
  return with_line(result, line);
}

Value convert(std::string_view instruction, const Value& a, Element type) {
  return {a.code, type, a.code->value("{} {} to {}", instruction, a.typed(), a.code->vector_of(type))};
}

Value as_float(const Value& a) {
  return convert("bitcast", a, {a.type.bits, true});
}

Value as_bits(const Value& a) {
  return convert("bitcast", a, {a.type.bits});
}

Value call(std::string_view intrinsic, const std::vector<Value>& operands) {
  const Value& a = operands.front();
  std::vector<std::string> arguments;
  for (const Value& operand : operands) arguments.push_back(operand.typed());
  return {a.code, a.type,
          a.code->value("call {} @llvm.{}.v{}{}{}({})", a.code->vector_of(a.type), intrinsic, a.code->width,
                        a.type.is_float ? 'f' : 'i', a.type.bits, join(arguments, ", "))};
}

std::string lanes_where(const Value& condition) {
  Code& code = *condition.code;
  const std::string bits = code.value("bitcast {} to i{}", condition.typed(), code.width);
  return code.value("and i{} {}, {}", code.width, bits, kLaneBits);
}

std::string nowhere(const Value& condition) {
  return condition.code->value("icmp eq i{} {}, 0", condition.code->width, lanes_where(condition));
}

}  // namespace kernspect::jit
