#include "ptx/ir.hpp"

namespace kernspect::ptx {

CallParts split_call(const Instruction& call) {
  std::span<const Operand> rest = call.operands;
  const auto take_list = [&rest]() -> std::span<const Operand> {
    if (rest.empty() || !rest.front().is(OperandKind::List)) return {};
    const std::span<const Operand> list = rest.front().elements;
    rest = rest.subspan(1);
    return list;
  };
  CallParts parts;
  parts.results = take_list();
  if (rest.empty()) return parts;
  const Operand* callee = &rest.front();
  rest = rest.subspan(1);
  parts.arguments = take_list();
  if (rest.size() <= 1) parts.callee = callee;
  if (rest.size() == 1) parts.prototype = &rest.front();
  return parts;
}

bool writes_operand(const Instruction& instruction, size_t index) {
  if (instruction.opcode == Opcode::Call) return index == 0 && instruction.operands[0].is(OperandKind::List);
  return instruction.is_opaque() || instruction.info().rule(index).role == Role::Write;
}

bool reads_operand(const Instruction& instruction, size_t index) {
  const bool accumulates = instruction.opcode == Opcode::WgmmaMma;
  return instruction.is_opaque() || accumulates || !writes_operand(instruction, index);
}

}  // namespace kernspect::ptx
