// Whether an instruction's operands fit one list of its forms. ptxas is lenient in ways that the PTX ISA does
// not describe, as with the types within a vector, and wherever it accepts an operand we do too.
#pragma once

#include "ptx/spelling.hpp"

namespace kernspect::ptx {

struct Problem {
  Position position;
  std::string message;
  bool is_of_header = false;  // The instruction is well formed, but the module's target or version lacks it.
};

class OperandCheck {
 public:
  // If `problem` is null, no message is made, which is much quicker.
  OperandCheck(const Module& module, const Body& body, const Instruction& instruction, Problem* problem)
      : module_(module), body_(body), instruction_(instruction), problem_(problem) {}

  // Returns how many operands fit before the first that does not.
  // Requires: the list has as many operands as the instruction.
  size_t count_fitting(const OperandList& list);

  // Returns true if the answer could differ with other constants in this instruction. valid_shapes.hpp must
  // then not generalise from it.
  bool has_read_numbers() const { return has_read_numbers_; }

 private:
  template <class... Args>
  [[gnu::cold]] bool refuse(const Operand& operand, fmt::format_string<Args...> format, Args&&... args) {
    if (problem_ != nullptr) *problem_ = {operand.position, fmt::format(format, std::forward<Args>(args)...)};
    return false;
  }

  // Refuses with a message such as "operand 2 of 'add.s32' must be <what>", and returns false.
  bool must_be(const Operand& operand, std::string_view what);
  bool wrong_type(const Operand& operand, Type wanted);

  bool fits(const Operand& operand, const OperandForm& form);
  bool has_size_for(const Operand& operand, const OperandForm& form) const;
  bool fits_label(const Operand& operand);
  bool fits_value(const Operand& operand, const OperandForm& form);
  bool fits_scalar(const Operand& operand, const OperandForm& form);
  bool fits_register(const Operand& operand, const OperandForm& form);
  bool fits_selector(const Operand& operand, const OperandForm& form);
  bool fits_constant(const Operand& operand, const OperandForm& form);
  bool fits_range(const Operand& operand, const OperandForm& form);
  bool fits_special(const Operand& operand, const OperandForm& form);
  bool fits_variable(const Operand& operand, const OperandForm& form);
  bool fits_vector(const Operand& operand, const OperandForm& form);
  bool fits_elements(const Operand& vector, const OperandForm& form, Type wanted);
  bool fits_address(const Operand& operand, const OperandForm& form);
  bool fits_variable_address(const Operand& base, Space space);
  bool fits_handle(const Operand& operand, const OperandForm& form);
  bool fits_one_handle(const Operand& handle, const OperandForm& form);
  bool fits_array_coordinates(const Operand& vector, const OperandForm& form);

  bool is_undeclared(const Operand& operand) const;
  Type type_of_element(const Operand& element) const;

  const Module& module_;
  const Body& body_;
  const Instruction& instruction_;
  Problem* problem_;
  size_t index_ = 0;          // of the operand that is being checked
  size_t address_count_ = 0;  // how many addresses came before it
  bool has_read_numbers_ = false;
};

// Returns true if a register of the type `held` may stand where `form` asks for `wanted`.
bool type_fits(Type held, Type wanted, const OperandForm& form);

}  // namespace kernspect::ptx
