// Decodes textures, and the families of sm_90 and later. Their instructions have many operands, of which many
// are optional. So every register and constant that one reads goes into a list in the order of the text, and
// the handler picks them out by the number of their operand. An address counts as one value.
#include "exec/lower/decode.hpp"

namespace kernspect::exec {
namespace {

// Returns how many of the first operands are results. The opcode table cannot always say, since it calls some
// instructions opaque, so that the analysis of pointers expects anything of them.
size_t count_results(const Instruction& instruction) {
  if (instruction.opcode == Opcode::Tcgen05Ld) return instruction.has(Modifier::Red) ? 2 : 1;
  return instruction.info().rule(0).role == ptx::Role::Write ? 1 : 0;
}

Type type_of_constant(const Instruction& instruction, const Operand& constant, bool is_in_vector) {
  const bool is_long = bits_of(instruction.type()) == 64;
  if (constant.constant().is_float()) return is_long ? Type::F64 : Type::F32;
  return is_long || !is_in_vector ? Type::B64 : Type::B32;
}

void list_sources(Decoder& in, const Operand& operand, std::vector<Slot>& slots, bool is_in_vector = false) {
  if (operand.is(OperandKind::Address)) {
    slots.push_back(in.address_value(operand));
    for (const Operand& rest : std::span(operand.elements).subspan(1)) list_sources(in, rest, slots);
  } else if (operand.is(OperandKind::Vector)) {
    for (const Operand& part : operand.elements) list_sources(in, part, slots, true);
  } else if (operand.is(OperandKind::Constant)) {
    slots.push_back(in.source(operand, type_of_constant(in.instruction, operand, is_in_vector)));
  } else {
    slots.push_back(in.source(operand, Type::B64));
    if (operand.is(OperandKind::Register) && in.context.routine.body.registers[operand.id].type == Type::B128)
      slots.push_back(high_half(slots.back()));
  }
}

void list_results(Decoder& in, const Operand& operand, std::vector<Slot>& slots) {
  if (!operand.is(OperandKind::Vector) && !operand.is(OperandKind::Pair))
    return slots.push_back(in.destination(operand));
  for (const Operand& part : operand.elements) list_results(in, part, slots);
}

// Decodes a st.async or red.async that names no mbarrier. Only an acquire can wait for such a store, so it
// runs as the usual `st.release` or `red.release` does.
void decode_as_plain_store(Decoder& in) {
  Instruction& plain = in.context.program.made_instructions.emplace_back(in.instruction);
  plain.opcode = in.instruction.opcode == Opcode::StAsync ? Opcode::St : Opcode::Red;
  std::vector<Slot> values(plain.opcode == Opcode::St ? 1 : 2, in.source(in.operand(1), plain.type()));
  in.emit_access(0, {}, values).source = &plain;
}

}  // namespace

Op& decode_listed(Decoder& in) {
  const size_t results = count_results(in.instruction);
  std::vector<Slot> sources;
  std::vector<Slot> targets;
  std::vector<uint16_t> starts = {0};
  for (size_t index = 0; index < in.operand_count(); ++index) {
    if (index < results) list_results(in, in.operand(index), targets);
    if (index >= results || in.instruction.opcode == Opcode::WgmmaMma)
      list_sources(in, in.operand(index), sources);
    starts.push_back(static_cast<uint16_t>(sources.size()));
  }
  Op& op = in.emit(std::move(targets), std::move(sources));
  op.operand_starts = std::move(starts);
  return op;
}

void decode_bulk(Decoder& in) {
  const Instruction& instruction = in.instruction;
  const bool is_store = instruction.opcode == Opcode::StAsync || instruction.opcode == Opcode::RedAsync;
  if (is_store && in.operand_count() == 2) return decode_as_plain_store(in);
  const bool is_of_bytes = instruction.opcode == Opcode::CpBulk || instruction.opcode == Opcode::CpReduce;
  const bool reaches_global = std::ranges::count(instruction.spaces, Space::Global) != 0;
  const uint32_t origin = is_of_bytes && reaches_global ? in.add_origin(Space::Global) : 0;
  Op& op = decode_listed(in);
  op.origin = origin;
  if (instruction.opcode == Opcode::TensormapFence) op.collective = Collective{};
}

void decode_cluster(Decoder& in) {
  Op& op = decode_listed(in);
  if (in.instruction.opcode == Opcode::ClusterWait) op.transfer = Transfer::Gate;
}

void decode_tensor_memory(Decoder& in) {
  Op& op = decode_listed(in);
  if (in.instruction.opcode == Opcode::Tcgen05Alloc) {
    op.transfer = Transfer::Gate;
  } else if (in.instruction.has(Modifier::Sync)) {
    op.collective = Collective{};
  }
}

}  // namespace kernspect::exec
