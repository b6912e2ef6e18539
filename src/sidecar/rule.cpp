// Rules are evaluated as they are parsed, by recursive descent, so there is no tree. Division rounds down,
// except inside ceil() and floor(), where it is exact. That is why numbers are fractions, and why each level
// of the parser is told `is_exact`.
#include "sidecar/rule.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include <bit>
#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr int kDeepestRule = 64;

struct Fraction {
  int64_t numerator = 0;
  int64_t denominator = 1;  // positive

  int64_t floor() const { return numerator / denominator - (numerator % denominator < 0 ? 1 : 0); }
  int64_t ceil() const { return numerator / denominator + (numerator % denominator > 0 ? 1 : 0); }
};

// Nothing stands for a value that is not known yet.
using Number = std::optional<Fraction>;

class RuleParser {
 public:
  RuleParser(std::string_view rule, const Kernel& kernel, const RuleValues& values)
      : rule_(rule), rest_(rule), kernel_(kernel), values_(values) {}

  std::optional<Shape> parse() {
    std::optional<Shape> shape = parse_shape();
    if (!trim(rest_).empty()) fail(fmt::format("unexpected '{}'", trim(rest_)));
    return shape;
  }

  std::optional<size_t> rank() const { return rank_; }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(ErrorCode::ParameterMismatch, {}, "in the rule \"{}\": {}", printable(rule_),
                printable(problem));
  }

  bool accept(char symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char symbol) {
    if (!accept(symbol))
      fail(fmt::format("expected '{}' {}", symbol,
                       rest_.empty() ? "at the end" : fmt::format("before '{}'", rest_)));
  }

  std::string_view take_word() {
    rest_ = trim(rest_);
    const auto is_word = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80;
    };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_word));
    rest_.remove_prefix(word.size());
    return word;
  }

  const Parameter& find(std::string_view key, bool wants_buffer) const {
    const Parameter* parameter = find_parameter(kernel_, key);
    if (parameter == nullptr) {
      std::vector<std::string> names;
      for (const Parameter& each : kernel_.parameters) names.push_back(name_of(each));
      fail(fmt::format("there is no parameter '{}'{}", key, did_you_mean(key, names)));
    }
    if (parameter->is_pointer.is(!wants_buffer)) {
      fail(wants_buffer ? fmt::format("'{}' is not a buffer", key)
                        : fmt::format("'{0}' is a buffer; use {0}.size or {0}.shape[0]", key));
    }
    if (!wants_buffer && parameter->type && is_float(*parameter->type))
      fail(fmt::format("'{}' is not an integer", key));
    return *parameter;
  }

  std::optional<Shape> parse_shape() {
    const std::string_view start = rest_;
    const std::string word = to_lower(take_word());
    if (word == "scalar") return Shape{1};
    if (word == "same" && !accept('(')) return values_.first_input_shape();
    if (word == "same" || (word == "broadcast" && accept('('))) {
      std::optional<Shape> shape = values_.shape(find(take_word(), true));
      while (word == "broadcast" && accept(','))
        shape = broadcast(shape, values_.shape(find(take_word(), true)));
      expect(')');
      return shape;
    }
    rest_ = start;
    return parse_extents();
  }

  std::optional<Shape> broadcast(const std::optional<Shape>& a, const std::optional<Shape>& b) const {
    if (!a || !b) return std::nullopt;
    Shape result = a->size() >= b->size() ? *a : *b;
    const Shape& shorter = a->size() >= b->size() ? *b : *a;
    for (size_t i = 0; i < shorter.size(); ++i) {
      uint64_t& extent = result[result.size() - shorter.size() + i];
      if (extent == 1) extent = shorter[i];
      if (shorter[i] != 1 && shorter[i] != extent)
        fail(fmt::format("shapes {} and {} do not broadcast", to_string(*a), to_string(*b)));
    }
    return result;
  }

  std::optional<Shape> parse_extents() {
    const bool is_list = accept('[');
    Shape shape;
    bool is_known = true;
    do {
      const Number extent = parse_expression(0, false);
      if (extent && extent->numerator < 0) fail(fmt::format("a size comes out as {}", extent->numerator));
      is_known &= extent.has_value();
      shape.push_back(static_cast<uint64_t>(extent.value_or(Fraction{}).numerator));
    } while (accept(','));
    if (is_list) expect(']');
    rank_ = shape.size();
    return is_known ? std::optional(shape) : std::nullopt;
  }

  Number make(__int128 numerator, __int128 denominator) const {
    if (denominator == 0) fail("division by zero");
    if (denominator < 0) return make(-numerator, -denominator);
    if (numerator > INT64_MAX || numerator < -INT64_MAX || denominator > INT64_MAX)
      fail("a value overflows 64 bits");
    const Fraction whole{static_cast<int64_t>(numerator), static_cast<int64_t>(denominator)};
    const int64_t common = std::gcd(whole.numerator, whole.denominator);
    return Fraction{whole.numerator / common, whole.denominator / common};
  }

  // Applies a binary operator. The symbols '<' and '>' stand for min and max.
  Number apply(char symbol, Number left, Number right, bool is_exact) const {
    if (symbol == '/' && right && right->numerator == 0) fail("division by zero");
    if (!left || !right) return std::nullopt;
    const __int128 a = __int128{left->numerator} * right->denominator;
    const __int128 b = __int128{right->numerator} * left->denominator;
    const __int128 common = __int128{left->denominator} * right->denominator;
    if (symbol == '+' || symbol == '-') return make(symbol == '+' ? a + b : a - b, common);
    if (symbol == '*') return make(__int128{left->numerator} * right->numerator, common);
    if (symbol == '<' || symbol == '>') return (a < b) == (symbol == '<') ? left : right;
    const Fraction quotient = make(a, b).value_or(Fraction{});
    if (symbol == '%') return make(a - b * quotient.floor(), common);
    return is_exact ? quotient : Fraction{quotient.floor()};
  }

  bool accept_word(std::string_view word) {
    const std::string_view before = rest_;
    if (take_word() == word) return true;
    rest_ = before;
    return false;
  }

  static Number truth(bool holds) { return Fraction{holds ? 1 : 0}; }

  Number parse_expression(int depth, bool is_exact) {
    Number value = parse_conjunction(depth, is_exact);
    while (accept_word("or")) {
      const Number other = parse_conjunction(depth, is_exact);
      value = value && other ? truth(value->numerator != 0 || other->numerator != 0) : std::nullopt;
    }
    return value;
  }

  Number parse_conjunction(int depth, bool is_exact) {
    Number value = parse_comparisons(depth, is_exact);
    while (accept_word("and")) {
      const Number other = parse_comparisons(depth, is_exact);
      value = value && other ? truth(value->numerator != 0 && other->numerator != 0) : std::nullopt;
    }
    return value;
  }

  // Takes the comparison operator that comes next. The result is empty if there is none.
  std::string_view take_comparison() {
    rest_ = trim(rest_);
    for (const std::string_view symbol : {"<=", ">=", "==", "!=", "<", ">"}) {
      if (!rest_.starts_with(symbol)) continue;
      rest_.remove_prefix(symbol.size());
      return symbol;
    }
    return "";
  }

  static bool compare(std::string_view symbol, Fraction left, Fraction right) {
    const __int128 a = __int128{left.numerator} * right.denominator;
    const __int128 b = __int128{right.numerator} * left.denominator;
    if (symbol == "!=") return a != b;
    return a == b ? symbol.ends_with('=') : symbol.starts_with(a < b ? '<' : '>');
  }

  // As in Python, `0 < n <= 64` compares each value with the next.
  Number parse_comparisons(int depth, bool is_exact) {
    Number left = parse_sum(depth, is_exact);
    std::string_view symbol = take_comparison();
    if (symbol.empty()) return left;
    Number all = truth(true);
    for (; !symbol.empty(); symbol = take_comparison()) {
      const Number right = parse_sum(depth, is_exact);
      all =
          all && left && right ? truth(all->numerator != 0 && compare(symbol, *left, *right)) : std::nullopt;
      left = right;
    }
    return all;
  }

  Number parse_sum(int depth, bool is_exact) {
    Number value = parse_product(depth, is_exact);
    for (char symbol = 0; accept(symbol = '+') || accept(symbol = '-');)
      value = apply(symbol, value, parse_product(depth, is_exact), is_exact);
    return value;
  }

  Number parse_product(int depth, bool is_exact) {
    Number value = parse_factor(depth, is_exact);
    for (char symbol = 0; accept(symbol = '*') || accept(symbol = '/') || accept(symbol = '%');) {
      const bool floors = symbol == '/' && accept('/');  // Python's `//`
      value = apply(symbol, value, parse_factor(depth, is_exact), is_exact && !floors);
    }
    return value;
  }

  Number parse_factor(int depth, bool is_exact) {
    if (depth > kDeepestRule) fail("it is nested too deeply");
    if (accept('-')) return apply('-', Fraction{}, parse_factor(depth + 1, is_exact), is_exact);
    if (accept('(')) {
      const Number value = parse_expression(depth + 1, is_exact);
      expect(')');
      return value;
    }
    const std::string_view word = take_word();
    if (word.empty())
      fail(rest_.empty() ? "a value is missing at the end"
                         : fmt::format("expected a value before '{}'", rest_));
    if (const std::optional<uint64_t> literal = parse_unsigned(word)) return make(*literal, 1);
    if (accept('(')) return parse_call(to_lower(word), depth + 1, is_exact);
    if (accept('.')) return parse_member(word);
    if (word == "N" && find_parameter(kernel_, word) == nullptr)
      return extent_of(values_.first_input_shape(), 0, "the first input");
    const std::optional<int64_t> value = values_.integer(find(word, false));
    return value ? make(*value, 1) : std::nullopt;
  }

  Number parse_choice(int depth, bool is_exact) {
    const Number condition = parse_expression(depth, is_exact);
    expect(',');
    const Number if_so = parse_expression(depth, is_exact);
    expect(',');
    const Number if_not = parse_expression(depth, is_exact);
    expect(')');
    if (!condition) return std::nullopt;
    return condition->numerator != 0 ? if_so : if_not;
  }

  // Parses the argument of next_power_of_2(). Like Triton's function, it gives 0 for a value that is not
  // positive.
  Number parse_next_power(int depth, bool is_exact) {
    const Number value = parse_sum(depth, is_exact);
    expect(')');
    if (!value) return std::nullopt;
    return make(value->numerator > 0 ? std::bit_ceil(static_cast<uint64_t>(value->ceil())) : 0, 1);
  }

  Number parse_call(const std::string& function, int depth, bool is_exact) {
    if (function == "if") return parse_choice(depth, is_exact);
    if (function == "next_power_of_2") return parse_next_power(depth, is_exact);
    const bool is_extreme = function == "min" || function == "max";
    const bool divides = function == "cdiv" || function == "ceil_div";
    if (!is_extreme && !divides && function != "ceil" && function != "floor") {
      fail(fmt::format(
          "there is no function '{}'; there are ceil, floor, cdiv, min, max, next_power_of_2 and if",
          function));
    }
    Number value = parse_sum(depth, is_exact || !(is_extreme || divides));
    while (is_extreme && accept(','))
      value = apply(function == "min" ? '<' : '>', value, parse_sum(depth, is_exact), is_exact);
    if (divides) {
      expect(',');
      value = apply('/', value, parse_sum(depth, is_exact), true);
    }
    expect(')');
    if (!value || is_extreme) return value;
    return Fraction{function == "floor" ? value->floor() : value->ceil()};
  }

  Number extent_of(const std::optional<Shape>& shape, int64_t axis, std::string_view owner) const {
    if (!shape) return std::nullopt;
    const int64_t index = axis < 0 ? axis + std::ssize(*shape) : axis;
    if (index < 0 || index >= std::ssize(*shape))
      fail(fmt::format("{} has the shape {}, with no axis {}", owner, to_string(*shape), axis));
    return make((*shape)[static_cast<size_t>(index)], 1);
  }

  Number parse_member(std::string_view owner) {
    const std::string_view member = take_word();
    if (owner == "block" && (member == "x" || member == "y" || member == "z")) {
      const std::optional<Dim3> block = values_.block();
      return block ? make(block->axes()[member[0] - 'x'], 1) : std::nullopt;
    }
    const std::optional<Shape> shape = values_.shape(find(owner, true));
    if (member == "size") return shape ? make(element_count(*shape), 1) : std::nullopt;
    if (member != "shape") fail(fmt::format("a buffer has .size and .shape[i], but no '.{}'", member));
    expect('[');
    const int64_t sign = accept('-') ? -1 : 1;
    const uint64_t axis = parse_unsigned(take_word()).value_or(UINT64_MAX);
    if (axis > kDeepestRule) fail("expected the number of an axis");
    expect(']');
    return extent_of(shape, sign * static_cast<int64_t>(axis), owner);
  }

  std::string_view rule_;
  std::string_view rest_;
  const Kernel& kernel_;
  const RuleValues& values_;
  std::optional<size_t> rank_;
};

class NoValues : public RuleValues {
  std::optional<int64_t> integer(const Parameter&) const override { return std::nullopt; }
  std::optional<Shape> shape(const Parameter&) const override { return std::nullopt; }
  std::optional<Shape> first_input_shape() const override { return std::nullopt; }
  std::optional<Dim3> block() const override { return std::nullopt; }
};

}  // namespace

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

uint64_t element_count(const Shape& shape) {
  uint64_t count = 1;
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) count = UINT64_MAX;
  }
  return count;
}

std::optional<Shape> evaluate_rule(std::string_view rule, const Kernel& kernel, const RuleValues& values) {
  return RuleParser(rule, kernel, values).parse();
}

const Parameter* parameter_that_is(std::string_view rule, const Kernel& kernel) {
  return parse_unsigned(trim(rule)) ? nullptr : find_parameter(kernel, trim(rule));
}

std::optional<size_t> check_rule(std::string_view rule, const Kernel& kernel) {
  const NoValues values;
  RuleParser parser(rule, kernel, values);
  parser.parse();
  return parser.rank();
}

}  // namespace kernspect
