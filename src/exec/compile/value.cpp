#include "exec/compile/value.hpp"

#include <algorithm>
#include <bit>

#include "base/float_format.hpp"
#include "base/text.hpp"

namespace kernspect::jit {
namespace {

uint64_t all_ones(uint32_t bits) {
  return UINT64_MAX >> (64 - bits);
}

Value broadcast(Code& code, uint32_t bits, const std::string& scalar) {
  const std::string type = code.vector_of({bits});
  if (bits == 1) return {&code, {1}, code.spread_bits(lane_bits_of(make_uniform(code, 1, scalar)))};
  const std::string one = code.value("insertelement {} poison, i{} {}, i32 0", type, bits, scalar);
  return {
      &code,
      {bits},
      code.value("shufflevector {0} {1}, {0} poison, <{2} x i32> zeroinitializer", type, one, code.width)};
}

Value steps(Code& code, uint32_t bits, uint64_t stride) {
  return make_table(code, bits, [stride](uint32_t lane) { return lane * stride; });
}

Value spread(Code& code, uint32_t bits, const Line& line) {
  Value value = broadcast(code, bits, line.start);
  if (line.shape.stride != 0) value = value + steps(code, bits, line.shape.stride);
  if (!line.shape.may_wrap()) return value;
  const Value has_wrapped =
      compare("ugt", steps(code, 32, line.shape.narrow_stride), broadcast(code, 32, line.room));
  return select(has_wrapped, value + value.integer(line.shape.jump), value);
}

Value spread(Code& code, const Indexed& indexed) {
  const Value wide = convert(indexed.is_signed ? "sext" : "zext", {&code, {32}, indexed.index}, {64});
  return broadcast(code, 64, indexed.base) + (wide << indexed.shift);
}

std::optional<uint64_t> fold(std::string_view instruction, uint64_t a, uint64_t b, uint32_t bits) {
  if (instruction == "add") return a + b;
  if (instruction == "sub") return a - b;
  if (instruction == "mul") return a * b;
  if (instruction == "and") return a & b;
  if (instruction == "or") return a | b;
  if (instruction == "xor") return a ^ b;
  if (instruction == "shl" && b < bits) return a << b;
  return instruction == "lshr" && b < bits ? std::optional(a >> b) : std::nullopt;
}

std::optional<Value> binary_of_lines(std::string_view instruction, const Value& a, const Value& b) {
  if (!a.line || !b.line) return std::nullopt;
  Code& code = *a.code;
  const uint32_t bits = a.type.bits;
  if (a.constant && b.constant) {
    if (const std::optional<uint64_t> folded = fold(instruction, *a.constant, *b.constant, bits))
      return make_constant(code, bits, *folded);
  }
  const std::optional<Shape> shape = shape_of_binary(instruction, {a.line->shape, a.constant},
                                                     {b.line->shape, b.constant}, bits, code.width);
  if (!shape) return std::nullopt;
  const std::string start = code.value("{} i{} {}, {}", instruction, bits, a.line->start, b.line->start);
  return make_line(code, bits, {*shape, start, a.line->shape.may_wrap() ? a.line->room : b.line->room});
}

std::optional<Value> binary_of_indexed(std::string_view instruction, const Value& a, const Value& b) {
  constexpr uint32_t kLongestShift = 16;
  if (!a.indexed || !b.is_uniform()) return std::nullopt;
  Indexed indexed = *a.indexed;
  if (instruction == "mul" && b.constant && std::has_single_bit(*b.constant)) {
    indexed.shift += std::countr_zero(*b.constant);
  } else if (instruction == "shl" && b.constant && *b.constant <= kLongestShift) {
    indexed.shift += *b.constant;
  } else if (instruction != "add") {
    return std::nullopt;
  }
  if (indexed.shift > kLongestShift) return std::nullopt;
  indexed.base = a.code->value("{} i64 {}, {}", instruction, indexed.base, b.scalar());
  return Value{.code = a.code, .type = a.type, .indexed = indexed};
}

// Whether it is a predicate that is not at hand as a vector.
bool is_in_bits(const Value& value) {
  return value.type.bits == 1 && value.vector.empty();
}

// Returns an i64 that says how many lanes of a line are below a uniform `bound`, if those are sure to be the
// first lanes. With `counts_equal`, a lane that is at the bound counts too.
std::optional<std::string> count_below(const Value& a, const Value& bound, bool is_signed,
                                       bool counts_equal) {
  if (a.width() != 32 || !bound.is_uniform()) return std::nullopt;
  Code& code = *a.code;
  const Value wide = resize(a, 64, is_signed);
  if (!wide.line || wide.line->shape.may_wrap() || !std::has_single_bit(wide.line->shape.stride))
    return std::nullopt;
  const uint64_t stride = wide.line->shape.stride;
  const Value distance = resize(bound, 64, is_signed) - make_uniform(code, 64, wide.line->start);
  const Value rounded = distance + distance.integer(counts_equal ? stride : stride - 1);
  const Value count = binary("ashr", rounded, rounded.integer(std::countr_zero(stride)));
  return call("smin", {call("smax", {count, count.integer(0)}), count.integer(code.width)}).scalar();
}

// Compares a line with a uniform bound in scalar code. This is common, since kernels compare their indices
// with their sizes, and branch on that.
std::optional<Value> compare_line(std::string_view test, const Value& a, const Value& bound) {
  const bool is_equality = test == "eq" || test == "ne";
  const auto below = [&](bool counts_equal) -> std::optional<Value> {
    const std::optional<std::string> count = count_below(a, bound, test[0] != 'u', counts_equal);
    if (!count) return std::nullopt;
    Code& code = *a.code;
    const std::string bits = code.value("sub i64 {}, 1", code.value("shl i64 1, {}", *count));
    return make_predicate(code, code.resize(bits, 64, code.width));
  };
  const std::optional<Value> first = below(test.ends_with("le") || test.ends_with("gt"));
  if (!first) return std::nullopt;
  if (!is_equality) return test[1] == 'l' ? *first : ~*first;
  const Value is_equal = *first ^ below(true).value_or(*first);
  return test == "eq" ? is_equal : ~is_equal;
}

// The test that gives the same with its operands exchanged.
std::string mirrored(std::string_view test) {
  std::string result(test);
  if (result.size() == 3) result[1] = result[1] == 'l' ? 'g' : 'l';
  return result;
}

// The two ways of a `select`, with one of them behind a fence that costs no instruction.
//
// LLVM 19 gets the table of AVX-512's masked `vpternlog` wrong in some orders of its operands. It forms one
// from `select(p, x & mask | y & ~mask, x)`, as in a guarded `copysign`. It cannot if the fence hides that
// `x` is on both sides.
std::array<std::string, 2> keep_apart(const Value& a, const Value& b) {
  Code& code = *a.code;
  std::array ways = {a.name(), b.name()};
  const uint32_t bits = a.type.bits;
  if (code.vectors != Vectors::Avx512 || code.width == 1 || bits < 32 || a.constant == 0 || b.constant == 0 ||
      (a.constant && b.constant))
    return ways;
  std::string& way = ways[b.constant ? 0 : 1];
  way = convert("bitcast", call("arithmetic.fence", {as_float({&code, a.type, way})}), a.type).name();
  return ways;
}

Value integer_or_float(std::string_view instruction, const Value& a, const Value& b) {
  return binary(fmt::format("{}{}", a.type.is_float ? "f" : "", instruction), a, b);
}

std::optional<Value> resize_line(const Value& a, uint32_t bits, bool is_signed,
                                 std::string_view instruction) {
  if (!a.line) return std::nullopt;
  Code& code = *a.code;
  const std::optional<Shape> shape =
      shape_of_resized(a.line->shape, a.type.bits, bits, is_signed, code.width);
  if (!shape) return std::nullopt;
  Line line{*shape, code.value("{} i{} {} to i{}", instruction, a.type.bits, a.line->start, bits)};
  if (shape->may_wrap()) line.room = code.value("sub i32 {}, {}", is_signed ? INT32_MAX : -1, a.line->start);
  return make_line(code, bits, line);
}

}  // namespace

std::string Value::name() const {
  if (!vector.empty()) return vector;
  if (line) return spread(*code, type.bits, *line).vector;
  if (!lane_bits.empty()) return code->spread_bits(lane_bits);
  return indexed ? spread(*code, *indexed).vector : "poison";
}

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
  Value constant{&code,
                 {bits},
                 fmt::format("splat (i{} {})", bits, value),
                 Line{{0, value}, std::to_string(value)},
                 value};
  constant.has_one_nan = bits == 32 && (value & kF32.nan()) <= kF32.infinity();
  return constant;
}

Value with_one_nan(const Value& bits) {
  const Value number = as_float(bits);
  Value result = select(compare("uno", number, number), bits.integer(kF32.nan()), bits);
  result.any_nan = bits.name();
  result.has_one_nan = true;
  return result;
}

Value make_uniform(Code& code, uint32_t bits, const std::string& scalar) {
  return make_line(code, bits, {{}, scalar});
}

Value make_line(Code& code, uint32_t bits, Line line) {
  return {.code = &code, .type = {bits}, .line = std::move(line)};
}

Value make_predicate(Code& code, const std::string& lane_bits) {
  if (code.width == 1) return make_uniform(code, 1, lane_bits);
  return {.code = &code, .type = {1}, .lane_bits = lane_bits};
}

std::string lane_bits_of(const Value& predicate) {
  Code& code = *predicate.code;
  if (!predicate.lane_bits.empty()) return predicate.lane_bits;
  if (predicate.is_uniform())
    return code.value("select i1 {0}, {1} -1, {1} 0", predicate.scalar(), code.mask_type());
  return code.value("bitcast {} to {}", predicate.typed(), code.mask_type());
}

Value make_table(Code& code, uint32_t bits, const std::function<uint64_t(uint32_t)>& of_lane) {
  std::vector<std::string> elements;
  for (uint32_t lane = 0; lane < code.width; ++lane)
    elements.push_back(fmt::format("i{} {}", bits, of_lane(lane) & all_ones(bits)));
  return {&code, {bits}, "<" + join(elements, ", ") + ">"};
}

Value recover_line(const Value& value, const Shape& shape) {
  Code& code = *value.code;
  const uint32_t bits = value.type.bits;
  if (bits == 1)
    return make_uniform(code, 1, code.value("icmp ne i{} {}, 0", code.width, lanes_where(value)));
  Line line{{shape.stride, shape.start_bits}, in_lane(value, code.running.lowest)};
  if (shape.stride != 0) {
    const std::string distance = code.value("mul i64 {}, {}", code.running.lowest, shape.stride);
    line.start = code.value("sub i{} {}, {}", bits, line.start, code.resize(distance, 64, bits));
  }
  if (!shape.may_wrap()) return make_line(code, bits, line);
  // The first lane that is off the line is where it wraps. If none is, that gives a lane past the last.
  const Lanes off = code.lanes_of(lanes_where(compare("ne", value, make_line(code, bits, line))));
  const std::string reach =
      code.value("mul i32 {}, {}", code.resize(off.lowest, 64, 32), shape.narrow_stride);
  return make_line(code, bits, {shape, line.start, code.value("sub i32 {}, 1", reach)});
}

std::string in_lane(const Value& value, const std::string& lane) {
  return value.is_uniform() ? value.scalar()
                            : value.code->value("extractelement {}, i64 {}", value.typed(), lane);
}

Value binary(std::string_view instruction, const Value& a, const Value& b) {
  if (std::optional<Value> line = binary_of_lines(instruction, a, b)) return *line;
  if (std::optional<Value> indexed = binary_of_indexed(instruction, a, b)) return *indexed;
  if (b.indexed && a.is_uniform() && (instruction == "add" || instruction == "mul"))
    return binary(instruction, b, a);
  if (is_in_bits(a) || is_in_bits(b)) {
    const std::string left = lane_bits_of(a);
    return make_predicate(
        *a.code, a.code->value("{} {} {}, {}", instruction, a.code->mask_type(), left, lane_bits_of(b)));
  }
  const std::string left = a.typed();
  return {a.code, a.type, a.code->value("{} {}, {}", instruction, left, b.name())};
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
Value operator<<(const Value& a, uint32_t count) { return count == 0 ? a : binary("shl", a, a.integer(count)); }
Value operator>>(const Value& a, uint32_t count) { return count == 0 ? a : binary("lshr", a, a.integer(count)); }
// clang-format on

Value operator-(const Value& a) {
  return a.type.is_float ? Value{a.code, a.type, a.code->value("fneg {}", a.typed())} : a.integer(0) - a;
}

Value compare(std::string_view test, const Value& a, const Value& b) {
  Code& code = *a.code;
  if (a.is_uniform() && b.is_uniform())
    return make_uniform(code, 1,
                        code.value("icmp {} {} {}, {}", test, a.type.name(), a.scalar(), b.scalar()));
  if (a.line && b.line) {
    const std::optional<Value> bits =
        a.is_uniform() ? compare_line(mirrored(test), b, a) : compare_line(test, a, b);
    if (bits) return *bits;
  }
  const std::string left = a.typed();
  return {&code, {1}, code.value("{}cmp {} {}, {}", a.type.is_float ? 'f' : 'i', test, left, b.name())};
}

Value select(const Value& condition, const Value& a, const Value& b) {
  Code& code = *a.code;
  if (condition.constant) return *condition.constant != 0 ? a : b;
  const std::optional<Shape> shape = condition.is_uniform() ? unite(a.shape(), b.shape()) : std::nullopt;
  if (shape && a.line && b.line) {
    const auto choose = [&](uint32_t bits, const std::string& yes, const std::string& no) {
      return yes == no ? yes
                       : code.value("select i1 {0}, i{1} {2}, i{1} {3}", condition.scalar(), bits, yes, no);
    };
    const std::string start = choose(a.type.bits, a.line->start, b.line->start);
    return make_line(code, a.type.bits, {*shape, start, choose(32, a.line->room, b.line->room)});
  }
  if (a.type.bits == 1) return (condition & a) | (~condition & b);
  const std::array<std::string, 2> ways = keep_apart(a, b);
  Value result{&code, a.type,
               code.value("select {0}, {1} {2}, {1} {3}", condition.typed(), code.vector_of(a.type), ways[0],
                          ways[1])};
  if (!a.any_nan.empty() || !b.any_nan.empty())
    result.any_nan = select(condition, a.with_any_nan(), b.with_any_nan()).name();
  return result;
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
  if (std::optional<Value> line = resize_line(a, bits, is_signed, instruction)) return *line;
  if (bits == 64)
    return {.code = &code, .type = {64}, .indexed = Indexed{"0", resize(a, 32, is_signed).name(), is_signed}};
  if (!a.indexed) return convert(instruction, a, {bits});
  const Value base = make_uniform(code, 32, code.resize(a.indexed->base, 64, 32));
  return resize(base + (Value{&code, {32}, a.indexed->index} << a.indexed->shift), bits);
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

Value call(std::string_view intrinsic, const std::vector<Value>& operands, std::string_view last) {
  const Value& a = operands.front();
  Code& code = *a.code;
  const bool is_uniform = std::ranges::all_of(operands, &Value::is_uniform);
  std::vector<std::string> arguments;
  for (const Value& operand : operands)
    arguments.push_back(is_uniform ? operand.type.name() + " " + operand.scalar() : operand.typed());
  if (!last.empty()) arguments.emplace_back(last);
  if (is_uniform) {
    return make_uniform(
        code, a.type.bits,
        code.value("call i{0} @llvm.{1}.i{0}({2})", a.type.bits, intrinsic, join(arguments, ", ")));
  }
  return {&code, a.type,
          code.value("call {} @llvm.{}.v{}{}{}({})", code.vector_of(a.type), intrinsic, code.width,
                     a.type.is_float ? 'f' : 'i', a.type.bits, join(arguments, ", "))};
}

Value by_sixteen(const std::vector<Value>& operands,
                 const std::function<std::string(const Names&)>& compute) {
  constexpr uint32_t kPart = 16;
  const Value& like = operands.back();
  Code& code = *like.code;
  const auto numbers = [](uint32_t first, uint32_t count) {
    Names all;
    for (uint32_t i = first; i < first + count; ++i) all.push_back(fmt::format("i32 {}", i));
    return fmt::format("<{} x i32> <{}>", count, join(all, ", "));
  };
  Names results;
  for (uint32_t first = 0; first < code.width; first += kPart) {
    Names parts;
    for (const Value& operand : operands) {
      const std::string part =
          code.value("shufflevector {0}, {0}, {1}", operand.typed(), numbers(first, kPart));
      parts.push_back(fmt::format("<{} x {}> {}", kPart, operand.type.name(), part));
    }
    results.push_back(fmt::format("<{} x {}> {}", kPart, like.type.name(), compute(parts)));
  }
  return {&code, like.type,
          code.value("shufflevector {}, {}, {}", results.front(), results.back(), numbers(0, code.width))};
}

std::string lanes_where(const Value& condition) {
  Code& code = *condition.code;
  if (condition.is_uniform())
    return code.value("select i1 {0}, i{1} {2}, i{1} 0", condition.scalar(), code.width, code.running.bits);
  const std::string bits = lane_bits_of(condition);
  return code.value("and i{} {}, {}", code.width, bits, code.running.bits);
}

std::string nowhere(const Value& condition) {
  return nowhere(condition, condition.code->running);
}

std::string nowhere(const Value& condition, const Lanes& lanes) {
  Code& code = *condition.code;
  if (condition.constant == 0) return kTrue;
  if (condition.is_uniform()) return code.value("xor i1 {}, true", condition.scalar());
  const std::string bits = lane_bits_of(condition);
  return code.value("icmp eq i{} {}, 0", code.width,
                    code.value("and i{} {}, {}", code.width, bits, lanes.bits));
}

}  // namespace kernspect::jit
