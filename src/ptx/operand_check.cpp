// The part of OperandCheck that judges values. operand_places.cpp has addresses, handles and labels.
#include "ptx/operand_check.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

// Returns true for a float format, such as .bf16, that no register can be declared with. Untyped bits of
// exactly its size stand for it.
bool is_alternate_format(Type type) {
  return is_float(type) && type != Type::F16 && type != Type::F16x2 && type != Type::F32 &&
         type != Type::F32x2 && type != Type::F64;
}

bool is_packed_integer(Type type) {
  return type == Type::U16x2 || type == Type::S16x2 || type == Type::U8x4 || type == Type::S8x4;
}

bool is_bits(Type type) {
  return class_of(type) == TypeClass::Bits;
}

bool takes_integers(Type type) {
  return is_bits(type) || (is_integer(type) && !is_packed_integer(type));
}

Type bits_type(uint32_t bits) {
  for (const Type type : {Type::B8, Type::B16, Type::B32, Type::B64, Type::B128}) {
    if (bits_of(type) == bits) return type;
  }
  return Type::None;
}

std::string describe(const std::vector<ValueRange>& values) {
  std::vector<std::string> parts;
  for (const ValueRange& range : values) {
    const std::string multiple = range.step == 1 ? "" : fmt::format("a multiple of {} ", range.step);
    parts.push_back(range.lowest == range.highest
                        ? std::to_string(range.lowest)
                        : fmt::format("{}from {} to {}", multiple, range.lowest, range.highest));
  }
  return kernspect::join(parts, " or ");
}

// Returns true if two types may be neighbours in a vector. Untyped bits go with any type of their size.
bool go_together(Type a, Type b) {
  if (a == b) return true;
  if (a == Type::Pred || b == Type::Pred) return a == Type::B32 || b == Type::B32;
  return bits_of(a) == bits_of(b) && (is_bits(a) || is_bits(b) || (is_integer(a) && is_integer(b)));
}

}  // namespace

bool type_fits(Type held, Type wanted, const OperandForm& form) {
  if (held == wanted) return true;
  // Where the instruction names the type, ptxas lets an .f16x2 register stand for an integer or a predicate.
  const bool is_loose = held == Type::F16x2 && form.own_type != 0;
  if (held == Type::Pred || wanted == Type::Pred) return is_loose;
  if (is_alternate_format(wanted)) return is_bits(held) && bits_of(held) == bits_of(wanted);
  if (form.may_be_wider ? bits_of(held) < bits_of(wanted) : bits_of(held) != bits_of(wanted)) return false;
  if (is_bits(held) || is_bits(wanted)) return true;
  return is_integer(wanted) && (is_loose || (is_integer(held) && !is_packed_integer(wanted)));
}

size_t OperandCheck::count_fitting(const OperandList& list) {
  address_count_ = 0;
  for (index_ = 0; index_ < list.operands.size(); ++index_) {
    if (!fits(instruction_.operands[index_], list.operands[index_])) break;
  }
  return index_;
}

bool OperandCheck::must_be(const Operand& operand, std::string_view what) {
  return refuse(operand, "operand {} of '{}' must be {}", index_ + 1, instruction_.text, what);
}

bool OperandCheck::wrong_type(const Operand& operand, Type wanted) {
  const Register& held = body_.registers[operand.id];
  const bool needs_bits = is_alternate_format(wanted) || is_packed_integer(wanted) || wanted == Type::F32x2;
  return refuse(operand, "'{}' is {}, but '{}' needs {} here", held.name, to_string(held.type),
                instruction_.text, to_string(needs_bits ? bits_type(bits_of(wanted)) : wanted));
}

// A name that is not declared has an error of its own already, so the checks let it pass.
bool OperandCheck::is_undeclared(const Operand& operand) const {
  return operand.is(OperandKind::Label) && body_.labels[operand.id].kind == Label::Kind::Undefined;
}

// Checks only an operand's size, which is all that ptxas does for some instructions. It counts a predicate as
// 32 bits there.
bool OperandCheck::has_size_for(const Operand& operand, const OperandForm& form) const {
  const auto has_size = [&](const Operand& each) {
    if (!each.is(OperandKind::Register))
      return each.is(OperandKind::Constant) || each.is(OperandKind::Function) || each.has_addend;
    const Type held = body_.registers[each.id].type;
    return each.has_addend || (held == Type::Pred ? 32 : bits_of(held)) == bits_of(form.type);
  };
  if (!operand.is(OperandKind::Vector)) return form.count == 0 && has_size(operand);
  return (form.count == 0 || form.count == operand.elements.size()) &&
         std::ranges::all_of(operand.elements, has_size);
}

bool OperandCheck::fits(const Operand& operand, const OperandForm& form) {
  if (is_undeclared(operand) || form.checking == Checking::None) return true;
  if (form.checking == Checking::SizeOnly && has_size_for(operand, form)) return true;
  switch (form.role) {
    case 'l': return fits_label(operand);
    case 'a':
    case 'm': return fits_address(operand, form);
    case 'h':
    case 't': return fits_handle(operand, form);
    case '_': return operand.is(OperandKind::Sink) || must_be(operand, "'_'");
    case 'i':
      return operand.is_integer() ? fits_range(operand, form) : must_be(operand, "an integer constant");
    default: break;
  }
  if (!operand.is(OperandKind::Pair))
    return form.predicate == Presence::Required ? must_be(operand, "a pair, as in a|p")
                                                : fits_value(operand, form);
  if (form.predicate == Presence::Never) return must_be(operand, "one value, and no pair");
  const Operand& second = operand.elements[1];
  if (operand.elements[0].is(OperandKind::Sink) && second.is(OperandKind::Sink))
    return must_be(operand, "a pair with at least one register");
  return fits_value(operand.elements[0], form) &&
         fits_scalar(second, {.role = 'd', .type = Type::Pred, .may_be_sink = true});
}

bool OperandCheck::fits_value(const Operand& operand, const OperandForm& form) {
  if (form.count > 0) return fits_vector(operand, form);
  if (!operand.is(OperandKind::Vector)) return fits_scalar(operand, form);
  const bool may_be_braced = form.count_letter == 'v' && operand.elements.size() == 1;
  if (may_be_braced) return fits_elements(operand, form, form.type);
  // ptxas judges a vector by its elements alone where it wants one of these formats.
  if (is_alternate_format(form.type)) return fits_elements(operand, form, form.type);
  return refuse(operand, "'{}' takes no vector", instruction_.text);
}

bool OperandCheck::fits_scalar(const Operand& operand, const OperandForm& form) {
  if (operand.is(OperandKind::Register)) return fits_register(operand, form);
  if (is_undeclared(operand) || (operand.is(OperandKind::Sink) && form.may_be_sink)) return true;
  if (form.role == 'd') return refuse(operand, "the result of '{}' must go to a register", instruction_.text);
  if (form.role == 'r' || form.selector == Presence::Required) return must_be(operand, "a register");
  switch (operand.kind) {
    case OperandKind::Constant: return fits_constant(operand, form);
    case OperandKind::Special: return fits_special(operand, form);
    case OperandKind::Local:
    case OperandKind::Global:
    case OperandKind::Indexed: return fits_variable(operand, form);
    case OperandKind::Function:
      return (form.own_type != 0 && !is_alternate_format(form.type)) || must_be(operand, "a value");
    case OperandKind::Address:
      return refuse(operand, "operand {} of '{}' cannot be an address", index_ + 1, instruction_.text);
    default: return must_be(operand, "a value");
  }
}

bool OperandCheck::fits_register(const Operand& operand, const OperandForm& form) {
  const Type held = body_.registers[operand.id].type;
  if (form.role == 'd' && (operand.is_negated || operand.has_addend))
    return refuse(operand, "the result of '{}' must go to a register", instruction_.text);
  if (operand.is_negated && !(operand.has_minus ? form.may_be_negated : held == Type::Pred))
    return refuse(operand, "operand {} of '{}' cannot be negated in this way", index_ + 1, instruction_.text);
  if ((!operand.selector.is_whole() || form.selector == Presence::Required) && !fits_selector(operand, form))
    return false;
  if (type_fits(held, form.type, form)) return true;
  // A sum such as `%r1+4` has no size of its own.
  const bool is_sizeless = operand.has_addend && form.own_type != 0 && !is_alternate_format(form.type);
  if (is_sizeless && held != Type::Pred && form.type != Type::Pred &&
      (is_bits(held) || is_bits(form.type) || is_float(held) == is_float(form.type)))
    return true;
  return wrong_type(operand, form.type);
}

// Checks a choice of bytes or halves, such as `%r1.b3210`. A video instruction whose name ends in 2 or 4
// works on that many lanes, which it picks from two registers.
bool OperandCheck::fits_selector(const Operand& operand, const OperandForm& form) {
  const Selector& selector = operand.selector;
  if (form.selector == Presence::Never) return must_be(operand, "a whole register");
  const std::span parts(selector.parts.data(), selector.count);
  const auto are_below = [&parts](uint32_t limit) {
    return std::ranges::all_of(parts, [limit](uint8_t part) { return part < limit; });
  };
  const char last = instruction_.info().name.back();
  if (last != '2' && last != '4') {
    return (parts.size() == 1 && are_below(32 / selector.bits)) ||
           must_be(operand, "one byte or half of a register, such as .b0 or .h1");
  }
  const uint32_t lanes = last == '2' ? 2 : 4;
  const bool is_mask =
      std::ranges::adjacent_find(parts, std::less_equal()) == parts.end() && are_below(lanes);
  const bool is_legal = form.role == 'd' ? is_mask : parts.size() == lanes && are_below(2 * lanes);
  return (selector.bits * lanes == 32 && is_legal) ||
         must_be(operand,
                 lanes == 2 ? "a choice of halves, such as .h10" : "a choice of bytes, such as .b3210");
}

bool OperandCheck::fits_constant(const Operand& operand, const OperandForm& form) {
  const Type wanted = form.type;
  const bool is_basic_float = wanted == Type::F32 || wanted == Type::F64;
  if (!is_basic_float && !takes_integers(wanted) && wanted != Type::Pred)
    return must_be(operand, "a register");
  if (operand.is_integer()) {
    if (!is_basic_float) return fits_range(operand, form);
    return refuse(operand, "'{}' needs a float here, such as {}.0", instruction_.text, operand.value);
  }
  const Type own_bits = operand.constant_kind == Constant::Kind::Single ? Type::B32 : Type::B64;
  return is_basic_float || wanted == own_bits ||
         refuse(operand, "'{}' needs an integer here, not a float", instruction_.text);
}

bool OperandCheck::fits_range(const Operand& operand, const OperandForm& form) {
  if (form.values.empty()) return true;
  const int64_t value = operand.value;
  has_read_numbers_ |= value != 0;
  const auto holds = [value](const ValueRange& range) {
    return value >= range.lowest && value <= range.highest && value % range.step == 0;
  };
  return std::ranges::any_of(form.values, holds) ||
         must_be(operand, fmt::format("{}, but is {}", describe(form.values), value));
}

bool OperandCheck::fits_special(const Operand& operand, const OperandForm& form) {
  const auto special = static_cast<Special>(operand.id);
  const SpecialInfo& info = info_of(special);
  if (!form.may_be_symbol || (instruction_.opcode != Opcode::Mov && instruction_.opcode != Opcode::Cvt))
    return refuse(operand, "'{}' cannot read {}; move it to a register first", instruction_.text, info.name);
  // These had fewer bits in early PTX, and may still be read so.
  OperandForm reading = form;
  reading.may_be_wider |= special <= Special::Nctaid || special == Special::GridId;
  return type_fits(info.type, form.type, reading) ||
         refuse(operand, "{} is {}, but '{}' needs {} here", info.name, to_string(info.type),
                instruction_.text, to_string(form.type));
}

bool OperandCheck::fits_variable(const Operand& operand, const OperandForm& form) {
  const Operand& named = operand.is(OperandKind::Indexed) ? operand.elements.back() : operand;
  if (!named.is(OperandKind::Local) && !named.is(OperandKind::Global))
    return is_undeclared(named) || must_be(operand, "an element of an array");
  const Variable& variable = variable_of(module_, body_, named);
  const bool takes_address = form.may_be_symbol && instruction_.opcode != Opcode::Cvt;
  if (!takes_address && !operand.has_addend)
    return refuse(operand, "'{}' is in memory, so '{}' cannot read it", variable.name, instruction_.text);
  if (!takes_integers(form.type))
    return refuse(operand, "the address of '{}' is an integer, but '{}' needs {} here", variable.name,
                  instruction_.text, to_string(form.type));
  return !takes_address || instruction_.opcode == Opcode::Mov ||
         fits_variable_address(named, instruction_.space());
}

bool OperandCheck::fits_vector(const Operand& operand, const OperandForm& form) {
  if (!operand.is(OperandKind::Vector)) {
    // A move copies one value to every element, and ptxas takes one value for any coordinates.
    const bool may_be_scalar = form.may_be_symbol || form.count_letter == 'g';
    if (may_be_scalar || (operand.is(OperandKind::Sink) && form.may_be_sink))
      return fits_scalar(operand, form);
    if (form.count_letter == 'p') return must_be(operand, "a vector");
  }
  const size_t count = operand.is(OperandKind::Vector) ? operand.elements.size() : 1;
  const bool is_usual_count = count == 1 || count == 2 || count == 4;
  if (form.count_letter == 'p') {
    const Type part = is_usual_count ? bits_type(bits_of(form.type) / count) : Type::None;
    if (part != Type::None) return fits_elements(operand, form, part);
    return refuse(operand, "'{}' cannot be made of {}", instruction_.text, count_of(count, "part"));
  }
  const bool is_enough = form.count_letter == 'g' || form.count_letter == 'e'
                             ? is_usual_count && count >= form.count
                             : count == form.count;
  if (!is_enough) {
    return refuse(operand, "'{}' takes a vector of {}, but this has {}", instruction_.text, form.count,
                  count_of(count, "element"));
  }
  return operand.is(OperandKind::Vector) ? fits_elements(operand, form, form.type)
                                         : must_be(operand, "a vector in braces");
}

// Returns the type that an element lends to its vector, or None if it has no type of its own.
Type OperandCheck::type_of_element(const Operand& element) const {
  switch (element.kind) {
    case OperandKind::Register: return body_.registers[element.id].type;
    case OperandKind::Special: {
      const Type type = info_of(static_cast<Special>(element.id)).type;
      return type == Type::Pred ? type : bits_type(bits_of(type));
    }
    case OperandKind::Local:
    case OperandKind::Global: return variable_of(module_, body_, element).type;
    default: return Type::None;
  }
}

// ptxas gives a vector one type: that which its elements share, or else untyped bits of their size.
bool OperandCheck::fits_elements(const Operand& vector, const OperandForm& form, Type wanted) {
  const Operand* typed = nullptr;
  const Operand* constant = nullptr;
  Type common = Type::None;
  for (const Operand& element : vector.elements) {
    if (is_undeclared(element)) return true;
    if (element.is(OperandKind::Sink) && form.role == 'd') continue;
    if (element.is(OperandKind::Constant) && form.role != 'd') {
      constant = &element;
      continue;
    }
    const Type type = type_of_element(element);
    if (type == Type::None || element.is_negated || element.has_addend)
      return must_be(element, "a vector of registers");
    if (typed != nullptr && !go_together(type_of_element(*typed), type))
      return must_be(element, "a vector whose elements have one type");
    const bool is_first = typed == nullptr;
    typed = &element;
    common = is_first || common == type ? type : bits_type(type == Type::Pred ? 32 : bits_of(type));
  }
  OperandForm each = form;
  each.type = wanted;
  if (typed == nullptr)
    return constant != nullptr ? fits_constant(*constant, each) : must_be(vector, "a vector with a register");
  if (constant != nullptr && !is_bits(common) && constant->is_integer() == is_float(common))
    return must_be(*constant, "a vector whose elements have one type");
  const bool is_moved_as_bits =
      form.count_letter == 'v' && is_integer(common) && bits_of(common) == bits_of(wanted);
  if (is_moved_as_bits || type_fits(common, wanted, each)) return true;
  if (!typed->is(OperandKind::Register)) return must_be(*typed, "a vector of registers");
  return wrong_type(*typed, wanted);
}

}  // namespace kernspect::ptx
