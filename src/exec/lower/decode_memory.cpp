// Decodes the families that reach memory. An access has the base of its address as its first source.
#include "exec/lower/decode.hpp"

namespace kernspect::exec {
namespace {

bool is_ordered(const Instruction& instruction) {
  return Form(instruction).take(ptx::ModifierGroup::Order);
}

// Sets Op::is_indivisible of a vector access that is meant for other blocks to see. Newer code says so with a
// memory order, and older code with a cache hint.
void mark_if_indivisible(Op& op, const Instruction& instruction, size_t values) {
  constexpr size_t kMostBytes = 16;
  const bool is_for_others =
      is_ordered(instruction) || instruction.has(Modifier::Cg) || instruction.has(Modifier::Wt);
  op.is_indivisible = is_for_others && values > 1 &&
                      (op.space == Space::Global || op.space == Space::Generic) &&
                      bytes_of(instruction.type()) * instruction.vector_size <= kMostBytes;
}

// Checks that `slots` fit the instruction's type, and replaces a .b128 by its two halves.
std::vector<Slot> with_halves(const Decoder& in, const Operand& operand, std::vector<Slot> slots) {
  if (bits_of(in.instruction.type()) % 8 != 0 || slots.size() != in.instruction.vector_size)
    throw Unsupported{"its operands do not fit its type"};
  if (in.instruction.type() != Type::B128) return slots;
  if (slots.size() != 1 || slots[0].width != Width::Long || !operand.parts()[0].is(OperandKind::Register))
    throw Unsupported{"a .b128 must be one register"};
  return {slots[0], high_half(slots[0])};
}

void decode_store(Decoder& in) {
  const auto is_sink = [](const Operand& part) { return part.is(OperandKind::Sink); };
  if (std::ranges::any_of(in.operand(1).parts(), is_sink)) throw Unsupported{"a store cannot skip elements"};
  Op& op =
      in.emit_access(0, {}, with_halves(in, in.operand(1), in.sources(in.operand(1), in.instruction.type())));
  mark_if_indivisible(op, in.instruction, op.in.size() - 1);
}

void decode_load(Decoder& in) {
  Op& op = in.emit_access(1, with_halves(in, in.operand(0), in.destinations(in.operand(0))), {});
  op.polls = is_ordered(in.instruction);
  mark_if_indivisible(op, in.instruction, op.out.size());
}

// Decodes cp.async. The operation's second source is how many bytes to read, or a predicate that says to read
// none.
void decode_copy(Decoder& in) {
  const bool has_limit = in.operand_count() > (in.instruction.has(Modifier::CacheHint) ? 4 : 3);
  const Slot limit = in.source(in.operand(has_limit ? 3 : 2), Type::B32);
  const Address from = in.address(in.operand(1), Space::Global);
  in.emit_access(0, {}, {limit}).from = from;
}

void decode_product(Decoder& in) {
  decode_listed(in).collective = Collective{};
}

// Decodes a load or store of a matrix. One of wmma has its stride as the last source, if it gives a stride.
void decode_matrix_transfer(Decoder& in) {
  const Instruction& instruction = in.instruction;
  const bool stores = instruction.opcode == Opcode::WmmaStore || instruction.opcode == Opcode::Stmatrix;
  const bool is_packed = bits_of(instruction.type()) < 32 || instruction.type() == Type::B8x16;
  const Type held = is_packed ? Type::B32 : instruction.type();
  std::vector<Slot> sources = stores ? in.sources(in.operand(1), held) : std::vector<Slot>{};
  if (in.operand_count() > 2) sources.push_back(in.source(2));
  std::vector<Slot> results = stores ? std::vector<Slot>{} : in.destinations(in.operand(0));
  in.emit_access(stores ? 0 : 1, std::move(results), sources).collective = Collective{};
}

// Decodes an atomic on a .b128. After the address come both halves of the value, and then those of what a
// compare-and-swap writes.
void decode_wide_atomic(Decoder& in) {
  const auto halves = [&in](size_t index) {
    return with_halves(in, in.operand(index), in.sources(in.operand(index), Type::B128));
  };
  std::vector<Slot> values = halves(2);
  std::ranges::copy(halves(in.instruction.has(Modifier::Cas) ? 3 : 2), std::back_inserter(values));
  in.emit_access(1, in.operand(0).is(OperandKind::Sink) ? std::vector<Slot>{} : halves(0), values).polls =
      true;
}

}  // namespace

void decode_memory(Decoder& in) {
  switch (in.instruction.opcode) {
    case Opcode::St: return decode_store(in);
    case Opcode::CpAsync: return decode_copy(in);
    case Opcode::Fence:
    case Opcode::Membar: in.emit({}, {}).polls = true; return;
    default: return decode_load(in);
  }
}

// After the address come the value of each element, and what a compare-and-swap writes.
void decode_atomic(Decoder& in) {
  const Instruction& instruction = in.instruction;
  if (instruction.type() == Type::B128) return decode_wide_atomic(in);
  const size_t first = instruction.opcode == Opcode::Atom ? 1 : 0;
  std::vector<Slot> values = in.sources(in.operand(first + 1), instruction.type());
  values.push_back(instruction.has(Modifier::Cas) ? in.source(in.operand(first + 2), instruction.type())
                                                  : values.back());
  // Compilers write `atom` even where nobody wants the old value, and that waits for nothing.
  bool is_read = false;
  if (first == 1)
    for_each_register(in.operand(0),
                      [&](const Operand& part) { is_read |= in.context.slots.is_read(part.id); });
  in.emit_access(first, is_read ? in.destinations(in.operand(0)) : std::vector<Slot>{}, values).polls =
      is_read;
}

void decode_mbarrier(Decoder& in) {
  if (in.instruction.opcode == Opcode::MbarrierPendingCount) {
    in.emit_plain();
    return;
  }
  in.context.program.has_mbarriers = true;
  const size_t first = writes_operand(in.instruction, 0) ? 1 : 0;
  const Slot result = first == 1 ? in.destination(in.operand(0)) : in.context.program.sink;
  const Slot operand =
      in.operand_count() > first + 1 ? in.source(first + 1) : in.context.rows.constant(Width::Word, 1);
  in.emit_access(first, {result}, {operand}).polls = true;
}

void decode_matrix(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  if (opcode == Opcode::Mma || opcode == Opcode::WmmaMma) return decode_product(in);
  if (opcode != Opcode::Movmatrix) return decode_matrix_transfer(in);
  const Slot source = in.source(in.operand(1), Type::B32);
  in.emit({in.destination(in.operand(0))}, {source}).collective = Collective{};
}

}  // namespace kernspect::exec
