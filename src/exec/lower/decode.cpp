#include "exec/lower/decode.hpp"

#include "ptx/validate.hpp"

namespace kernspect::exec {
namespace {

void decode_integer(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  Op& op = in.emit_plain();
  if (opcode == Opcode::Addc || opcode == Opcode::Subc || opcode == Opcode::Madc)
    op.in.push_back(in.context.program.carry);
  if (in.instruction.has(Modifier::Cc)) op.out.push_back(in.context.program.carry);
}

// A video instruction selects parts of its registers and negates them. That is part of its meaning, so its
// operation gets the whole registers.
void decode_video(Decoder& in) {
  const auto bare = [&in](size_t index) {
    Operand operand = in.operand(index);
    operand.selector = {};
    operand.is_negated = operand.is_negated && in.instruction.opcode != Opcode::Vmad;
    return operand;
  };
  std::vector<Slot> sources;
  for (size_t i = 1; i < in.operand_count(); ++i) sources.push_back(in.source(bare(i), Type::B32));
  in.emit({in.destination(bare(0))}, std::move(sources));
}

Type bits_type(size_t bits) {
  return ptx::find_type(fmt::format(".b{}", bits)).value_or(Type::None);
}

// A mov may pack or unpack several registers. A .b128 goes as two halves.
void decode_mov(Decoder& in) {
  const Instruction& instruction = in.instruction;
  const size_t source_count = in.operand(1).parts().size();
  const uint32_t total = bits_of(instruction.type()) * instruction.vector_size;
  const bool has_own_type = instruction.vector_size > 1 || (source_count == 1 && total <= 64);
  std::vector<Slot> sources =
      in.sources(in.operand(1), has_own_type ? instruction.type() : bits_type(total / source_count));
  std::vector<Slot> results = in.destinations(in.operand(0));
  for (const size_t side : {0, 1}) {
    std::vector<Slot>& slots = side == 0 ? results : sources;
    if (total == 128 && slots.size() == 1 && in.operand(side).is(OperandKind::Register))
      slots.push_back(high_half(slots[0]));
    if (!std::has_single_bit(slots.size()) || slots.size() > kMostMovedParts || total / slots.size() > 64)
      throw Unsupported{"its operands do not fit its type"};
  }
  in.emit(std::move(results), std::move(sources));
}

void decode_move(Decoder& in) {
  if (in.instruction.opcode == Opcode::Mov) return decode_mov(in);
  if (in.instruction.opcode == Opcode::Createpolicy) {
    in.emit(in.destinations(in.operand(0)), {});
  } else {
    in.emit_plain();
  }
}

// The mask of members is the last operand. The forms without .sync have none, and take whichever lanes are
// there.
void decode_warp(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  if (opcode == Opcode::Activemask) {
    in.emit_plain();
    return;
  }
  Collective collective;
  collective.members = in.instruction.has(Modifier::Sync)
                           ? in.source(in.operand(in.operand_count() - 1), Type::B32)
                           : in.context.rows.constant(Width::Word, 0);
  if (opcode != Opcode::Elect && opcode != Opcode::BarWarp) collective.value = in.source(1);
  std::vector<Slot> sources;
  if (opcode == Opcode::Shfl) sources = {in.source(2), in.source(3)};
  std::vector<Slot> results;
  if (writes_operand(in.instruction, 0)) results = in.destinations(in.operand(0));
  in.emit(std::move(results), std::move(sources)).collective = collective;
}

void require_decodable(const Decoder& in, Family family) {
  const Instruction& instruction = in.instruction;
  if (instruction.opcode == Opcode::Unknown || instruction.has(Modifier::Unknown))
    throw Unsupported{"it is not a known instruction"};
  if (family == Family::None) throw Unsupported{};
  if (ptx::is_slip(in.context.module, in.context.routine.body, instruction))
    throw Unsupported{"ptxas accepts this form, but the PTX ISA does not say what it does"};
  if (family >= Family::Matrix || family == Family::Hint) return;
  const bool moves_data = family == Family::Memory || instruction.opcode == Opcode::Mov;
  if (instruction.vector_size > 1 && !moves_data && family != Family::Atomic)
    throw Unsupported{"it takes no vectors"};
}

}  // namespace

void decode_instruction(Decoder& in) {
  const Family family = family_of(in.instruction);
  require_decodable(in, family);
  switch (family) {
    case Family::Integer: return decode_integer(in);
    case Family::Video: return decode_video(in);
    case Family::Move: return decode_move(in);
    case Family::Memory: return decode_memory(in);
    case Family::Atomic: return decode_atomic(in);
    case Family::Mbarrier: return decode_mbarrier(in);
    case Family::Control: return decode_control(in);
    case Family::Call: return decode_call(in);
    case Family::Warp: return decode_warp(in);
    case Family::Barrier: return decode_barrier(in);
    case Family::Matrix: return decode_matrix(in);
    case Family::WarpGroup: decode_listed(in).transfer = Transfer::Gate; return;
    case Family::TensorMemory: return decode_tensor_memory(in);
    case Family::Bulk: return decode_bulk(in);
    case Family::Cluster: return decode_cluster(in);
    case Family::Texture: decode_listed(in); return;
    case Family::Hint: return;
    default: in.emit_plain();
  }
}

}  // namespace kernspect::exec
