// Turns the operands of one instruction into rows, and adds its operations to the program.
#pragma once

#include <algorithm>

#include "exec/lower/slots.hpp"
#include "exec/memory/variables.hpp"
#include "ptx/signature.hpp"

namespace kernspect::exec {

// What decoding needs to know of the function at hand.
struct FunctionContext {
  const ptx::Module& module;
  const Kernel& kernel;
  const ptx::SharedLayout& shared;
  Variables& variables;
  Program& program;
  Rows& rows;
  RegisterSlots& slots;
  Routine& routine;
  const ptx::ControlFlow& flow;
  std::vector<uint64_t> frame_offsets;             // by variable
  std::vector<Origin> origins = {};                // by instruction
  std::vector<std::vector<uint32_t>> arrays = {};  // by instruction, or empty if they are not wanted

  bool is_kernel() const { return &routine == program.kernel; }

  // Returns the address of a kernel's parameter, or of a variable in global or constant memory. Returns
  // nothing for any other variable.
  std::optional<uint64_t> address_of(const ptx::Operand& variable) const;
};

class Decoder {
 public:
  Decoder(FunctionContext& function, const ptx::Instruction& source, std::vector<Op>& ops);

  const ptx::Operand& operand(size_t index) const;
  size_t operand_count() const { return instruction.operands.size(); }

  // Returns the row of operand `index`, read as the type that the opcode table gives it.
  Slot source(size_t index) { return source(operand(index), instruction.operand_type(index)); }
  Slot source(const ptx::Operand& value, ptx::Type type);
  std::vector<Slot> sources(const ptx::Operand& vector, ptx::Type type);
  Slot destination(const ptx::Operand& target);
  std::vector<Slot> destinations(const ptx::Operand& vector);
  Address address(const ptx::Operand& brackets, ptx::Space space);
  // Returns an address as one value. In shared memory, that includes the rank of its block.
  Slot address_value(const ptx::Operand& brackets);
  uint32_t add_origin(ptx::Space space);
  Location location(const ptx::Operand& passed, ptx::Type type);

  // Adds an operation. The reference that this and the other emit functions return is valid until the next
  // operation is added.
  Op& emit(std::vector<Slot> out, std::vector<Slot> in);

  // Adds an operation that writes the first operand, and reads all the others.
  Op& emit_plain();

  // Adds an access at the address in operand `index`. The base of the address goes before `values`.
  Op& emit_access(size_t index, std::vector<Slot> out, const std::vector<Slot>& values);

  FunctionContext& context;
  const ptx::Instruction& instruction;

 private:
  Address place_in(const ptx::Operand& brackets, ptx::Space space);
  Address place_of(const ptx::Operand& variable);
  Address place_of_element(const ptx::Operand& indexed);
  Slot special(const ptx::Operand& value);
  Slot add_rank(Slot address, int64_t times, Width width);
  Slot sum(Slot base, int64_t offset, Width width);
  Op& compute(Opcode opcode, std::array<Type, 2> types, Width width, std::vector<Slot> in);

  std::vector<Op>& ops_;
};

}  // namespace kernspect::exec
