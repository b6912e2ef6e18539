#include "exec/ir/form.hpp"

namespace kernspect::exec {

Family family_of(const Instruction& instruction) {
  const Family family = instruction.info().family;
  if (family == Family::Arithmetic) return is_float(instruction.type()) ? Family::Float : Family::Integer;
  const bool converts_integers = instruction.opcode == Opcode::Cvt && !is_float(instruction.types[0]) &&
                                 is_integer(instruction.types[1]);
  return converts_integers ? Family::Integer : family;
}

bool conversion_flushes(const Instruction& instruction, size_t index) {
  return instruction.has(Modifier::Ftz) && instruction.types[index] == Type::F32 &&
         instruction.types[0] != Type::F16;
}

Form::Form(const Instruction& source) : instruction(source), left_(source.modifiers) {
  take(ptx::ModifierGroup::Hint);
}

std::optional<size_t> Form::take_one(std::initializer_list<Modifier> choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (take(std::data(choices)[i])) return i;
  }
  return std::nullopt;
}

size_t Form::require_one(std::initializer_list<Modifier> choices) {
  const std::optional<size_t> choice = take_one(choices);
  if (!choice) throw Unsupported{"it lacks a modifier that it needs"};
  return *choice;
}

std::optional<Rounding> Form::take_rounding() {
  const std::optional<size_t> choice = take_one({Modifier::Rn, Modifier::Rz, Modifier::Rm, Modifier::Rp});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

void Form::finish() const {
  if (!left_.empty()) throw Unsupported{"one of its modifiers is not supported"};
}

}  // namespace kernspect::exec
