#include "ptx/parse_operand.hpp"

#include "ptx/characters.hpp"
#include "ptx/register_run.hpp"

namespace kernspect::ptx {
namespace {

std::optional<Selector> parse_selector(std::string_view word) {
  Selector selector{.bits = static_cast<uint8_t>(word.starts_with(".h") ? 16 : 8)};
  if (!word.starts_with(".h") && !word.starts_with(".b")) return std::nullopt;
  for (const char digit : word.substr(2)) {
    if (!is_digit(digit) || selector.count == selector.parts.size()) return std::nullopt;
    selector.parts[selector.count++] = static_cast<uint8_t>(digit - '0');
  }
  return selector.is_whole() ? std::nullopt : std::optional(selector);
}

std::optional<size_t> component_of(std::string_view word) {
  const size_t at = word.size() == 2 ? std::string_view("xyzwrgba").find(word[1]) : std::string_view::npos;
  return at == std::string_view::npos ? std::nullopt : std::optional(at % 4);
}

bool is_name(const Token& token) {
  return token.kind == TokenKind::Identifier && token.text != "WARP_SZ";
}

class OperandParser {
 public:
  OperandParser(TokenStream& in, Scopes& scopes, const Body& body) : in_(in), scopes_(scopes), body_(body) {}

  Operand parse(size_t depth) {
    const Position position = in_.peek().position;
    Operand operand = parse_unplaced(depth);
    operand.position = position;
    if (!in_.accept('|')) return operand;
    Operand pair{.kind = OperandKind::Pair, .position = position};
    pair.elements.push_back(std::move(operand));
    in_.check_depth(depth + 1);
    pair.elements.push_back(parse(depth + 1));
    return pair;
  }

  Operand parse_group(OperandKind kind, char closing, size_t depth) {
    Operand group{.kind = kind, .position = in_.take().position};
    if (kind == OperandKind::Vector) group.elements.reserve(4);
    if (kind == OperandKind::List && in_.accept(closing)) return group;
    do {
      in_.check_depth(depth + 1);
      add_elements(group.elements, depth + 1);
    } while (in_.accept(','));
    in_.expect(closing, "after the operand");
    return group;
  }

 private:
  void add_elements(std::vector<Operand>& elements, size_t depth) {
    const Token last = read_register_run(in_.text(), in_.peek().position, scopes_, elements);
    if (last.kind == TokenKind::End) {
      elements.push_back(parse(depth));
    } else {
      in_.skip_through(last);
    }
  }

  Operand parse_unplaced(size_t depth) {
    if (is_name(in_.peek())) return parse_name(depth);
    if (in_.at('{')) return parse_group(OperandKind::Vector, '}', depth);
    if (in_.at('[')) {
      Operand address = parse_group(OperandKind::Address, ']', depth);
      in_.accept(".unified");
      return address;
    }
    if ((in_.at('!') || in_.at('-')) && is_name(in_.peek_second())) {
      const bool has_minus = in_.take().is('-');
      Operand operand = parse_name(depth);
      operand.has_minus = has_minus;
      operand.is_negated = true;
      return operand;
    }
    if (in_.at(',') || in_.at(';') || in_.at(TokenKind::Directive)) in_.fail_expected("an operand");
    const Constant constant = parse_constant(in_);
    return {.kind = OperandKind::Constant,
            .constant_kind = constant.kind,
            .value = static_cast<int64_t>(constant.bits)};
  }

  Operand parse_name(size_t depth) {
    const Token name = in_.take();
    Operand operand = scopes_.resolve(name);
    for (Operand& element : operand.elements) element.position = name.position;
    const bool is_special = operand.is(OperandKind::Special);
    // A directive on a later line starts the next statement, after a missing semicolon.
    if (in_.at(TokenKind::Directive) && in_.peek().position.line == name.position.line) {
      select_part(name, operand);
    } else if (is_special && has_axes(static_cast<Special>(operand.id))) {
      operand = all_axes(operand, name.position);
    }
    operand.position = name.position;
    if (in_.at('[')) return parse_index(std::move(operand), depth);
    operand.has_addend = !is_special && (in_.at('+') || in_.at('-'));
    if (operand.has_addend) operand.value = parse_addend(in_);
    return operand;
  }

  static Operand all_axes(Operand special, Position position) {
    Operand vector{.kind = OperandKind::Vector};
    special.position = position;
    for (special.value = 0; special.value < 4; ++special.value) vector.elements.push_back(special);
    return vector;
  }

  void select_part(const Token& name, Operand& operand) {
    const Token word = in_.take();
    const std::optional<size_t> component = component_of(word.text);
    const std::optional<Selector> selector = parse_selector(word.text);
    if (component && *component < operand.elements.size()) {
      operand = Operand(operand.elements[*component]);
    } else if (component && operand.is(OperandKind::Special) && has_axes(static_cast<Special>(operand.id))) {
      operand.value = static_cast<int64_t>(*component);
    } else if (selector && operand.is(OperandKind::Register)) {
      operand.selector = *selector;
    } else if (!operand.is(OperandKind::Label)) {  // an undeclared name has its own error
      in_.fail(word.position, "'{}' has no part '{}'", name.text, word.text);
    }
  }

  // Parses the brackets after a name. With a constant index, as in `array[3]`, the result is the variable
  // with that element's offset.
  Operand parse_index(Operand array, size_t depth) {
    Operand indexed = parse_group(OperandKind::Indexed, ']', depth);
    const bool is_variable = array.is(OperandKind::Local) || array.is(OperandKind::Global);
    if (!is_variable || indexed.elements.size() != 1 || !indexed.elements[0].is_integer()) {
      indexed.elements.push_back(std::move(array));
      return indexed;
    }
    const Variable& variable = variable_of(in_.module(), body_, array);
    const uint64_t stride = uint64_t{bytes_of(variable.type)} * variable.vector_size;
    array.value = static_cast<int64_t>(indexed.elements[0].constant().bits * stride);
    array.is_element = true;
    return array;
  }

  TokenStream& in_;
  Scopes& scopes_;
  const Body& body_;
};

}  // namespace

Operand parse_operand(TokenStream& in, Scopes& scopes, const Body& body, bool is_in_call) {
  OperandParser parser(in, scopes, body);
  return is_in_call && in.at('(') ? parser.parse_group(OperandKind::List, ')', 0) : parser.parse(0);
}

}  // namespace kernspect::ptx
