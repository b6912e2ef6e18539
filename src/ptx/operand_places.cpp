// The part of OperandCheck that judges addresses, handles and labels.
#include <algorithm>

#include "ptx/operand_check.hpp"

namespace kernspect::ptx {
namespace {

bool is_variable(const Operand& operand) {
  return operand.is(OperandKind::Local) || operand.is(OperandKind::Global);
}

bool can_be_address(Type type) {
  return (is_integer(type) || class_of(type) == TypeClass::Bits) && bits_of(type) <= 64;
}

bool is_of_mbarrier(const Instruction& instruction) {
  return instruction.info().name.starts_with("mbarrier");
}

// Returns true if the instruction needs a 64-bit address. With a shorter one, ptxas takes the module for a
// 32-bit one, which it no longer compiles.
bool needs_full_address(const Instruction& instruction, Space space) {
  using enum Opcode;
  constexpr std::array kAccesses = {Ld,         Ldu,         St,       Atom,      Red,           MultimemLd,
                                    MultimemSt, MultimemRed, Prefetch, Prefetchu, Applypriority, Discard};
  if ((space != Space::Global && space != Space::Generic) || instruction.has(Modifier::Tensormap))
    return false;
  return std::ranges::count(kAccesses, instruction.opcode) > 0 || is_of_mbarrier(instruction);
}

}  // namespace

bool OperandCheck::fits_label(const Operand& operand) {
  const bool is_indexed = instruction_.opcode == Opcode::Brx;
  const Label::Kind wanted = is_indexed ? Label::Kind::BranchTargets : Label::Kind::Code;
  return (operand.is(OperandKind::Label) && body_.labels[operand.id].kind == wanted) ||
         refuse(operand, "'{}' needs {}", instruction_.text,
                is_indexed ? "a .branchtargets list" : "the label of an instruction");
}

bool OperandCheck::fits_address(const Operand& operand, const OperandForm& form) {
  // A copy names the spaces of its first two addresses. Any further one is of a barrier in shared memory.
  const size_t position = address_count_++;
  Space space = position < instruction_.spaces.size() ? instruction_.spaces[position] : Space::Generic;
  if (position > 0 && space == Space::Generic && instruction_.space() != Space::Generic)
    space = Space::Shared;

  if (!operand.is(OperandKind::Address) || operand.elements.size() != 1)
    return must_be(operand, "an address in brackets");
  const Operand& inner = operand.elements[0];
  const Operand& base = inner.is(OperandKind::Indexed) ? inner.elements.back() : inner;
  if (is_undeclared(base)) return true;
  if (is_variable(base) && form.role == 'a') return fits_variable_address(base, space);
  if (base.is(OperandKind::Constant)) {
    if (!base.is_integer()) return refuse(base, "a float cannot be an address");
    return space == Space::Local || form.role == 'm' ||
           refuse(base, "only .local memory has constant addresses");
  }
  if (base.is(OperandKind::Special) && !has_axes(static_cast<Special>(base.id))) return true;
  if (!base.is(OperandKind::Register) || base.is_negated || !base.selector.is_whole())
    return must_be(base, "an address in a register");
  const Register& held = body_.registers[base.id];
  if (bits_of(held.type) == 32 && module_.address_bits == 64 && needs_full_address(instruction_, space))
    return refuse(base, "'{}' is {}, but '{}' needs a 64-bit address", held.name, to_string(held.type),
                  instruction_.text);
  const bool is_integer_like = can_be_address(held.type) || (form.role == 'm' && held.type == Type::F16x2);
  return (is_integer_like && (form.role == 'a' || bits_of(held.type) == 32)) ||
         refuse(base, "'{}' is {}, so it cannot be an address", held.name, to_string(held.type));
}

bool OperandCheck::fits_variable_address(const Operand& base, Space space) {
  const Variable& variable = variable_of(module_, body_, base);
  if (class_of(variable.type) == TypeClass::Opaque || variable.type == Type::None) return true;
  if (space == Space::ClusterShared || is_of_mbarrier(instruction_)) space = Space::Shared;
  const bool is_generic = variable.space != Space::Const && variable.space != Space::Param;
  if (space == variable.space || (space == Space::Generic && is_generic)) return true;
  return refuse(base, "'{}' is in {}, but '{}' accesses {}", variable.name, to_string(variable.space),
                instruction_.text, space == Space::Generic ? "generic memory" : to_string(space));
}

bool OperandCheck::fits_one_handle(const Operand& handle, const OperandForm& form) {
  const bool is_tensor_map = form.role == 't' && form.count_letter != 'g';
  if (is_variable(handle)) {
    if (is_tensor_map)
      return variable_of(module_, body_, handle).space != Space::Shared || must_be(handle, "a tensor map");
    const Variable& variable = variable_of(module_, body_, handle);
    if (class_of(variable.type) == TypeClass::Opaque || variable.space == Space::Tex) return true;
  } else if (handle.is_plain_register()) {
    const Type type = body_.registers[handle.id].type;
    if (is_tensor_map || (can_be_address(type) && bits_of(type) == 64)) return true;
  }
  return must_be(handle, "a handle in a variable or a 64-bit register");
}

// The first coordinate is the index into the array of textures. Of the others, ptxas then asks only that they
// have 32 bits.
bool OperandCheck::fits_array_coordinates(const Operand& vector, const OperandForm& form) {
  const size_t count = vector.elements.size();
  if (count != form.count && count != 4)
    return refuse(vector, "'{}' takes a vector of {}, but this has {}", instruction_.text, form.count, count);
  for (const Operand& element : vector.elements) {
    const Type wanted = &element == vector.elements.data() ? Type::U32 : Type::B32;
    if (element.is(OperandKind::Register) && !fits_register(element, {.type = wanted})) return false;
  }
  return true;
}

// The operand is `[handle]`, or with coordinates `[handle, {x, y}]` or `[texture, sampler, {x, y}]`.
bool OperandCheck::fits_handle(const Operand& operand, const OperandForm& form) {
  const bool has_coordinates = form.role == 't';
  const bool is_sampled = instruction_.opcode == Opcode::Tex || instruction_.opcode == Opcode::Tld4;
  const size_t fewest = has_coordinates ? 2 : 1;
  const size_t count = operand.elements.size();
  if (!operand.is(OperandKind::Address) || count < fewest || count > fewest + (is_sampled ? 1 : 0))
    return must_be(operand,
                   has_coordinates ? "a handle and coordinates in brackets" : "a handle in brackets");
  ++address_count_;
  for (const Operand& handle : std::span(operand.elements).first(count - (has_coordinates ? 1 : 0))) {
    if (!is_undeclared(handle) && !fits_one_handle(handle, form)) return false;
  }
  if (!has_coordinates) return true;
  const bool is_array = instruction_.has(Modifier::A1d) || instruction_.has(Modifier::A2d) ||
                        instruction_.has(Modifier::Acube) || instruction_.has(Modifier::A2dms);
  if (is_array && is_sampled && operand.elements.back().is(OperandKind::Vector))
    return fits_array_coordinates(operand.elements.back(), form);
  OperandForm coordinates = form;
  coordinates.role = 's';
  return fits_vector(operand.elements.back(), coordinates);
}

}  // namespace kernspect::ptx
