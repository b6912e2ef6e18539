#include "ptx/declaration.hpp"

#include <bit>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ptx/constant.hpp"

namespace kernspect::ptx {
namespace {

uint32_t parse_alignment(TokenStream& in) {
  const Position position = in.peek().position;
  const uint64_t alignment = parse_integer_literal(in, "an alignment");
  if (!std::has_single_bit(alignment) || alignment > UINT32_MAX) {
    in.fail(position, "alignment {} is not a power of two below 2^32", alignment);
  }
  return static_cast<uint32_t>(alignment);
}

void parse_pointer_attribute(TokenStream& in, Variable& variable) {
  // The handle of a texture is written like a pointer to one, but is no address.
  if (const std::optional<Type> type = find_type(in.peek().text);
      type && class_of(*type) == TypeClass::Opaque) {
    in.take();
    return;
  }
  variable.is_pointer = true;
  if (const std::optional<Space> space = find_space(in.peek().text)) {
    variable.pointer_space = *space;
    in.take();
  }
  if (in.accept(".align")) variable.pointer_alignment = parse_alignment(in);
}

bool is_storable(Type type) {
  if (type == Type::Pred || type == Type::F16 || type == Type::F16x2 || class_of(type) == TypeClass::Opaque)
    return true;
  return type != Type::BF16 && bits_of(type) >= 8 &&
         (class_of(type) == TypeClass::Bits || scalar_type_of(type));
}

void parse_specifier(TokenStream& in, Variable& variable) {
  const Token word = in.take();
  if (word.text == ".align") {
    variable.alignment = std::max(variable.alignment, parse_alignment(in));
  } else if (word.text == ".v2" || word.text == ".v4" || word.text == ".v8") {
    variable.vector_size = word.text[2] - '0';
  } else if (word.text == ".ptr" && !variable.is_pointer) {
    parse_pointer_attribute(in, variable);
  } else if (word.text == ".attribute") {
    variable.is_managed |= in.peek_second().text == ".managed";
    skip_parentheses(in);
  } else if (const std::optional<Type> type = find_type(word.text); type && variable.type == Type::None) {
    if (!is_storable(*type))
      in.fail(word.position, "'{}' is a type for instructions only; declare it as bits", word.text);
    variable.type = *type;
  } else {
    in.fail(word.position, "expected a type or a name, but found '{}'", word.text);
  }
}

// Parses all of a declaration that comes before the name.
Variable parse_specifiers(TokenStream& in) {
  Variable variable;
  if (in.accept(".align")) variable.alignment = parse_alignment(in);
  const std::optional<Space> space = in.at(TokenKind::Directive) ? find_space(in.peek().text) : std::nullopt;
  if (!space) in.fail_expected("a state space such as .param or .global");
  in.take();
  variable.space = *space;
  while (in.at(TokenKind::Directive)) parse_specifier(in, variable);
  if (variable.type == Type::None) in.fail_expected("a type");
  variable.size = uint64_t{bytes_of(variable.type)} * variable.vector_size;
  // ptxas raises an alignment that is below the element's own.
  variable.alignment = std::max(variable.alignment, static_cast<uint32_t>(variable.size));
  return variable;
}

// Parses the name and what follows it, and returns the extents of an array. The extent of `[]` is 0.
std::vector<uint64_t> parse_declarator(TokenStream& in, Variable& variable) {
  const Token name = in.expect(TokenKind::Identifier, "a name");
  variable.name = name.text;
  variable.position = name.position;
  if (in.accept('<')) {
    const uint64_t count = parse_integer_literal(in, "the number of registers");
    if (count > INT32_MAX) in.fail(name.position, "{} names are too many", count);
    variable.range = static_cast<uint32_t>(count);
    in.expect('>', "after the number of registers");
  }
  std::vector<uint64_t> extents;
  while (in.accept('[')) {
    in.check_depth(extents.size());
    extents.push_back(in.at(']') ? 0 : parse_count(in, "an array size", limits::kPtxVariableBytes));
    in.expect(']', "after the array size");
    variable.is_array = true;
    if (__builtin_mul_overflow(variable.size, extents.back(), &variable.size) ||
        variable.size > limits::kPtxVariableBytes) {
      in.fail(name.position, "'{}' is larger than {}", name.text, human_size(limits::kPtxVariableBytes));
    }
  }
  return extents;
}

class InitializerParser {
 public:
  InitializerParser(TokenStream& in, Variable& variable, std::vector<uint64_t> extents)
      : in_(in), variable_(variable), extents_(std::move(extents)), element_size_(bytes_of(variable.type)) {
    if (variable.vector_size > 1) extents_.push_back(variable.vector_size);
  }

  void parse() {
    if (class_of(variable_.type) == TypeClass::Opaque) {
      while (!in_.at(TokenKind::End) && !in_.at(';') && !in_.take().is('}')) {  // `{ filter_mode = nearest }`
      }
      return;
    }
    const uint64_t count = parse_level(0);
    if (variable_.size == 0) variable_.size = count * stride_of(0);
  }

 private:
  uint64_t stride_of(size_t level) const {
    uint64_t stride = element_size_;
    for (size_t i = level + 1; i < extents_.size(); ++i) stride *= extents_[i];
    return stride;
  }

  // Parses one level of braces, and returns how many items it had. A short inner list is not padded, because
  // ptxas packs the next one right behind it.
  uint64_t parse_level(size_t level) {
    if (level == extents_.size()) {
      parse_element();
      return 1;
    }
    in_.expect('{', "to start the list of values");
    uint64_t count = 0;
    while (!in_.accept('}')) {
      if (count > 0) in_.expect(',', "between values");
      if (extents_[level] != 0 && count == extents_[level]) {
        in_.fail(in_.peek().position, "too many values for '{}', which holds {}", variable_.name, count);
      }
      parse_level(level + 1);
      ++count;
    }
    return count;
  }

  void parse_element() {
    uint64_t bits = 0;
    if (in_.at(TokenKind::Integer) && in_.peek_second().is('(')) {
      bits = parse_masked();
    } else if (at_address()) {
      parse_address(0);
    } else {
      const Constant constant = parse_constant(in_);
      bits = constant.bits_as(variable_.type);
      const bool is_typed = class_of(variable_.type) != TypeClass::Bits;
      variable_.has_mistyped_value |=
          is_typed && (constant.is_float() != is_float(variable_.type) || variable_.type == Type::F16);
    }
    for (uint32_t i = 0; i < element_size_; ++i)
      variable_.initial_bytes += static_cast<char>(i < 8 ? bits >> (8 * i) : 0);
  }

  bool at_address() const { return in_.at(TokenKind::Identifier) && !in_.at("WARP_SZ"); }

  // Parses one byte of a value or an address. `0xff00(x)` is the second byte of x.
  uint64_t parse_masked() {
    const auto shift = static_cast<uint32_t>(std::countr_zero(parse_integer_literal(in_, "a mask")) % 64);
    uint64_t bits = 0;
    in_.expect('(', "after the mask");
    if (at_address()) {
      parse_address(shift);
    } else {
      bits = parse_constant(in_).bits >> shift & 0xff;
    }
    in_.expect(')', "after the masked value");
    return bits;
  }

  void parse_address(uint32_t shift) {
    const bool is_generic = in_.at("generic") && in_.peek_second().is('(');
    if (is_generic) {
      in_.take();
      in_.take();
    }
    const Token name = in_.expect(TokenKind::Identifier, "a variable or function");
    if (is_generic) in_.expect(')', "after the name");
    variable_.relocations.push_back({.offset = variable_.initial_bytes.size(),
                                     .size = element_size_,
                                     .symbol = name.text,
                                     .position = name.position,
                                     .addend = parse_addend(in_),
                                     .shift = shift,
                                     .is_generic = is_generic});
  }

  TokenStream& in_;
  Variable& variable_;
  std::vector<uint64_t> extents_;
  uint32_t element_size_;
};

}  // namespace

LinkageDirectives parse_linkage(TokenStream& in) {
  if (in.accept(".visible")) return {Linkage::Global, false};
  if (in.accept(".weak") || in.accept(".common")) return {Linkage::Weak, false};
  if (in.accept(".extern")) return {Linkage::Global, true};
  return {};
}

void skip_pragma(TokenStream& in) {
  do {
    in.expect(TokenKind::String, "a pragma in quotes");
  } while (in.accept(','));
  in.expect(';', "after the pragma");
}

bool accept_empty_declaration(TokenStream& in) {
  if (!in.at(TokenKind::Directive) || !in.peek_second().is(';') || !find_type(in.peek().text)) return false;
  in.take();
  in.take();
  return true;
}

bool starts_declaration(const Token& token) {
  if (token.kind != TokenKind::Directive) return false;
  const std::string_view word = token.text;
  return find_space(word) || word == ".extern" || word == ".visible" || word == ".weak" ||
         word == ".common" || word == ".align";
}

std::vector<Variable> parse_variables(TokenStream& in, LinkageDirectives linkage) {
  Variable common = parse_specifiers(in);
  common.linkage = linkage.linkage;
  common.is_extern = linkage.is_extern;
  std::vector<Variable> variables;
  if (in.accept(';')) return variables;
  do {
    Variable& variable = variables.emplace_back(common);
    std::vector<uint64_t> extents = parse_declarator(in, variable);
    if (!in.accept('=')) continue;
    if (variable.space != Space::Global && variable.space != Space::Const) {
      in.fail(variable.position, "a {} variable cannot have an initial value", to_string(variable.space));
    }
    InitializerParser(in, variable, std::move(extents)).parse();
  } while (in.accept(','));
  in.expect(';', "after the declaration");
  return variables;
}

std::vector<Variable> parse_parameters(TokenStream& in) {
  std::vector<Variable> parameters;
  if (!in.accept('(') || in.accept(')')) return parameters;
  do {
    if (!in.at(".param") && !in.at(".reg") && !in.at(".align"))
      in.fail_expected("a parameter, starting with .param");
    parse_declarator(in, parameters.emplace_back(parse_specifiers(in)));
  } while (in.accept(','));
  if (!in.accept(')')) in.fail_expected("',' or ')' after the parameter");
  return parameters;
}

void skip_parentheses(TokenStream& in) {
  in.expect('(', "after the directive");
  for (size_t depth = 1; depth > 0;) {
    if (in.at(TokenKind::End) || in.at(';') || in.at('{')) in.fail_expected("')'");
    const Token token = in.take();
    if (token.is('(')) ++depth;
    if (token.is(')')) --depth;
  }
}

}  // namespace kernspect::ptx
