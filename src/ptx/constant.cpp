#include "ptx/constant.hpp"

#include <array>
#include <bit>
#include <charconv>

#include "ptx/characters.hpp"

namespace kernspect::ptx {
namespace {

using Kind = Constant::Kind;

constexpr uint64_t kWarpSize = 32;

Constant from_double(double value) {
  return {Kind::Double, std::bit_cast<uint64_t>(value)};
}

Constant from_bool(bool value) {
  return {Kind::Signed, value ? 1U : 0U};
}

// Returns nothing if a digit is not of the radix. Like ptxas, it keeps the low 64 bits of a longer number.
std::optional<uint64_t> read_digits(std::string_view digits, uint64_t radix) {
  if (digits.empty()) return std::nullopt;
  uint64_t value = 0;
  for (const char c : digits) {
    if (!is_digit(c) && !is_letter(c)) return std::nullopt;
    const auto digit = static_cast<uint64_t>(is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    if (digit >= radix) return std::nullopt;
    value = value * radix + digit;
  }
  return value;
}

Constant integer_literal(const TokenStream& in, const Token& token) {
  std::string_view digits = token.text;
  const bool is_unsigned = digits.ends_with('U');
  if (is_unsigned) digits.remove_suffix(1);
  uint64_t radix = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const char letter = static_cast<char>(digits[1] | 0x20);
    radix = 8;
    if (letter == 'x' || letter == 'b') {
      radix = letter == 'x' ? 16 : 2;
      digits.remove_prefix(2);
    }
  }
  const std::optional<uint64_t> value = read_digits(digits, radix);
  if (!value) in.fail(token.position, "'{}' is not a number", token.text);
  return {is_unsigned || *value > INT64_MAX ? Kind::Unsigned : Kind::Signed, *value};
}

Constant float_literal(const TokenStream& in, const Token& token) {
  const std::string_view text = token.text;
  const char letter = static_cast<char>(text[1] | 0x20);
  if (letter == 'f' || letter == 'd') {
    const size_t length = letter == 'f' ? 8 : 16;
    const std::optional<uint64_t> bits = read_digits(text.substr(2), 16);
    if (!bits || text.size() != length + 2) {
      in.fail(token.position, "'{}' needs exactly {} hexadecimal digits", text, length);
    }
    return {letter == 'f' ? Kind::Single : Kind::Double, *bits};
  }
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) {
    in.fail(token.position, "'{}' is out of range", text);
  }
  return from_double(value);
}

// Returns how tightly a binary operator binds, or 0 for any other token.
int precedence_of(const Token& token) {
  static constexpr auto kOperators = std::to_array<std::pair<std::string_view, int>>({{"||", 1},
                                                                                      {"&&", 2},
                                                                                      {"|", 3},
                                                                                      {"^", 4},
                                                                                      {"&", 5},
                                                                                      {"==", 6},
                                                                                      {"!=", 6},
                                                                                      {"<", 7},
                                                                                      {">", 7},
                                                                                      {"<=", 7},
                                                                                      {">=", 7},
                                                                                      {"<<", 8},
                                                                                      {">>", 8},
                                                                                      {"+", 9},
                                                                                      {"-", 9},
                                                                                      {"*", 10},
                                                                                      {"/", 10},
                                                                                      {"%", 10}});
  if (token.kind != TokenKind::Punctuation || token.is(',') || token.is(';') || token.is(']')) return 0;
  for (const auto& [text, precedence] : kOperators) {
    if (token.text == text) return precedence;
  }
  return 0;
}

template <class T>
std::optional<Constant> compare(std::string_view op, T a, T b) {
  if (op == "==") return from_bool(a == b);
  if (op == "!=") return from_bool(a != b);
  if (op == "<") return from_bool(a < b);
  if (op == ">") return from_bool(a > b);
  if (op == "<=") return from_bool(a <= b);
  if (op == ">=") return from_bool(a >= b);
  return std::nullopt;
}

Constant apply_to_floats(const TokenStream& in, const Token& op, double a, double b) {
  if (const std::optional<Constant> truth = compare(op.text, a, b)) return *truth;
  if (op.is('+')) return from_double(a + b);
  if (op.is('-')) return from_double(a - b);
  if (op.is('*')) return from_double(a * b);
  if (op.is('/')) return from_double(a / b);
  in.fail(op.position, "'{}' needs integers", op.text);
}

Constant divide(const TokenStream& in, const Token& op, Kind kind, uint64_t a, uint64_t b) {
  if (b == 0) in.fail(op.position, "this constant expression divides by zero");
  if (op.is('%')) return {Kind::Unsigned, a % b};
  if (kind == Kind::Unsigned) return {kind, a / b};
  if (b == UINT64_MAX) return {kind, 0 - a};
  return {kind, static_cast<uint64_t>(static_cast<int64_t>(a) / static_cast<int64_t>(b))};
}

Constant apply(const TokenStream& in, const Token& op, Constant left, Constant right) {
  if (left.is_float() || right.is_float())
    return apply_to_floats(in, op, left.as_double(), right.as_double());
  const Kind kind = left.kind == Kind::Unsigned ? left.kind : right.kind;
  const uint64_t a = left.bits;
  const uint64_t b = right.bits;
  const std::optional<Constant> truth =
      kind == Kind::Unsigned ? compare(op.text, a, b)
                             : compare(op.text, static_cast<int64_t>(a), static_cast<int64_t>(b));
  if (truth) return *truth;
  if (op.text == "||") return from_bool(a != 0 || b != 0);
  if (op.text == "&&") return from_bool(a != 0 && b != 0);
  if (op.text == "<<") return {left.kind, a << (b & 63)};
  if (op.text == ">>") {
    if (left.kind == Kind::Unsigned) return {left.kind, a >> (b & 63)};
    return {left.kind, static_cast<uint64_t>(static_cast<int64_t>(a) >> (b & 63))};
  }
  switch (op.text[0]) {
    case '|': return {kind, a | b};
    case '^': return {kind, a ^ b};
    case '&': return {kind, a & b};
    case '+': return {kind, a + b};
    case '-': return {kind, a - b};
    case '*': return {kind, a * b};
    default: return divide(in, op, kind, a, b);
  }
}

Constant negate(Constant value) {
  if (value.kind == Kind::Single) return {value.kind, value.bits ^ uint64_t{1} << 31};
  if (value.kind == Kind::Double) return {value.kind, value.bits ^ uint64_t{1} << 63};
  return {value.kind, 0 - value.bits};
}

Constant parse_conditional(TokenStream& in, size_t depth);

Constant parse_unary(TokenStream& in, size_t depth) {
  in.check_depth(depth);
  if (in.at(TokenKind::Integer)) return integer_literal(in, in.take());
  if (in.at(TokenKind::Float)) return float_literal(in, in.take());
  if (in.accept('-')) return negate(parse_unary(in, depth + 1));
  if (in.accept('+')) return parse_unary(in, depth + 1);
  if (in.accept('!')) return from_bool(parse_unary(in, depth + 1).bits == 0);
  if (in.accept('~')) return {Kind::Unsigned, ~parse_unary(in, depth + 1).bits};
  if (in.accept("WARP_SZ")) return {Kind::Signed, kWarpSize};
  if (!in.accept('(')) in.fail_expected("a value");
  if (in.at(".s64") || in.at(".u64")) {
    const Kind kind = in.take().text == ".s64" ? Kind::Signed : Kind::Unsigned;
    in.expect(')', "after the cast");
    return {kind, parse_unary(in, depth + 1).bits};
  }
  const Constant value = parse_conditional(in, depth + 1);
  in.expect(')', "to end the expression");
  return value;
}

Constant parse_binary(TokenStream& in, int lowest, size_t depth) {
  Constant left = parse_unary(in, depth);
  while (precedence_of(in.peek()) >= lowest) {
    const Token op = in.take();
    left = apply(in, op, left, parse_binary(in, precedence_of(op) + 1, depth + 1));
  }
  return left;
}

Constant parse_conditional(TokenStream& in, size_t depth) {
  const Constant condition = parse_binary(in, 1, depth);
  if (!in.accept('?')) return condition;
  const Constant if_true = parse_conditional(in, depth + 1);
  in.expect(':', "in the conditional expression");
  const Constant if_false = parse_conditional(in, depth + 1);
  return condition.bits != 0 ? if_true : if_false;
}

}  // namespace

double Constant::as_double() const {
  switch (kind) {
    case Kind::Signed: return static_cast<double>(static_cast<int64_t>(bits));
    case Kind::Unsigned: return static_cast<double>(bits);
    case Kind::Single: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

uint64_t Constant::bits_as(Type type) const {
  const bool wants_single = type == Type::F32 || (is_float() && bits_of(type) == 32);
  if (wants_single && kind != Kind::Single) return std::bit_cast<uint32_t>(static_cast<float>(as_double()));
  if (type == Type::F64 && kind != Kind::Double) return std::bit_cast<uint64_t>(as_double());
  if (type == Type::Pred) return bits != 0 ? 1 : 0;
  return bits;
}

Constant parse_constant(TokenStream& in) {
  return parse_conditional(in, 0);
}

uint64_t parse_count(TokenStream& in, std::string_view what, uint64_t highest) {
  const Position position = in.peek().position;
  if (!in.at(TokenKind::Integer) && !in.at('(') && !in.at("WARP_SZ")) in.fail_expected(what);
  const Constant value = parse_constant(in);
  if (value.is_float() || value.bits > highest) in.fail(position, "{} must be from 0 to {}", what, highest);
  return value.bits;
}

int64_t parse_addend(TokenStream& in) {
  if (!in.at('+') && !in.at('-')) return 0;
  const Position position = in.peek().position;
  const Constant value = parse_constant(in);
  if (value.is_float()) in.fail(position, "an offset must be an integer");
  return static_cast<int64_t>(value.bits);
}

uint64_t parse_integer_literal(TokenStream& in, std::string_view what) {
  return integer_literal(in, in.expect(TokenKind::Integer, what)).bits;
}

}  // namespace kernspect::ptx
