#include "exec/lower/promote_slots.hpp"

#include <algorithm>

#include "exec/ir/form.hpp"
#include "ptx/control_flow.hpp"

namespace kernspect::exec {
namespace {

using ptx::Body;

// A byte of a variable, as an address in `space`.
struct Place {
  uint32_t variable = 0;
  int64_t offset = 0;
  Space space = Space::Local;
};

// The bytes of a variable that one register stands for.
struct StackSlot {
  uint32_t size = 0;
  uint32_t id = 0;  // of the register
};

Type sized_type(char kind, uint32_t bits) {
  return ptx::find_type(fmt::format(".{}{}", kind, bits)).value_or(Type::None);
}

bool is_transfer(const Instruction& instruction) {
  return (instruction.opcode == Opcode::Ld || instruction.opcode == Opcode::St) && !instruction.is_opaque();
}

const Operand& address_in(const Instruction& transfer) {
  return transfer.operands[transfer.opcode == Opcode::Ld ? 1 : 0];
}

const Operand& values_in(const Instruction& transfer) {
  return transfer.operands[transfer.opcode == Opcode::Ld ? 0 : 1];
}

class Promoter {
 public:
  Promoter(Body& body, bool keeps_locals)
      : body_(body),
        writes_(count_writes(body)),
        places_(body.registers.size()),
        slots_(body.variables.size()) {
    for (const ptx::Variable& variable : body.variables)
      is_kept_.push_back(variable.range || ((variable.space != Space::Local || keeps_locals) &&
                                            variable.space != Space::Param));
    for (const auto* own : {&body.parameters, &body.returns}) {
      for (const Operand& operand : *own) keep_all_in(operand);
    }
  }

  bool run() {
    const ptx::ControlFlow flow = find_control_flow(body_);
    for (const uint32_t block : flow.order) {
      for (uint32_t i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i)
        follow(body_.instructions[i]);
    }
    for (const Operand& operand : body_.returns) keep_all_in(operand);
    for (const Instruction& instruction : body_.instructions) note_uses(instruction);
    for (const Instruction& instruction : body_.instructions) check_fit(instruction);
    return rewrite();
  }

 private:
  std::optional<Place> place_of(const Operand& operand) const {
    std::optional<Place> place;
    if (operand.is(OperandKind::Register) && !operand.is_negated) place = places_[operand.id];
    if (operand.is(OperandKind::Local)) place = Place{operand.id, 0, body_.variables[operand.id].space};
    if (!place || std::abs(static_cast<double>(operand.value)) > INT32_MAX) return std::nullopt;
    place->offset += operand.value;
    return place;
  }

  // Returns the place that the instruction's result points to, if it is a move, an addition or a cvta of a
  // known place.
  std::optional<Place> result_of(const Instruction& instruction) const {
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.guard || instruction.is_opaque() || operands.size() < 2 ||
        !operands[0].is_plain_register() || writes_[operands[0].id] != 1 ||
        bits_of(instruction.type()) != 64 || is_float(instruction.type()))
      return std::nullopt;
    std::optional<Place> place = place_of(operands[1]);
    if (!place || instruction.opcode == Opcode::Mov) return place;
    if (instruction.opcode == Opcode::Add && instruction.modifiers.empty() && operands[2].is_integer() &&
        std::abs(static_cast<double>(operands[2].value)) <= INT32_MAX)
      return Place{place->variable, place->offset + operands[2].value, place->space};
    const bool leaves_generic = instruction.has(Modifier::To);
    if (instruction.opcode != Opcode::Cvta || instruction.space() != Space::Local ||
        (place->space == Space::Generic) != leaves_generic)
      return std::nullopt;
    return Place{place->variable, place->offset, leaves_generic ? Space::Local : Space::Generic};
  }

  void follow(const Instruction& instruction) {
    if (const std::optional<Place> place = result_of(instruction))
      places_[instruction.operands[0].id] = place;
  }

  // Returns where a load or store goes, if that is known.
  std::optional<Place> target_of(const Instruction& instruction) const {
    if (!is_transfer(instruction) || address_in(instruction).elements.size() != 1) return std::nullopt;
    const std::optional<Place> place = place_of(address_in(instruction).elements[0]);
    const bool is_parameter_as_local =
        place && place->space == Space::Param && instruction.space() == Space::Local;
    return place && (place->space == instruction.space() || is_parameter_as_local) ? place : std::nullopt;
  }

  void keep_all_in(const Operand& operand) {
    if (operand.is(OperandKind::Local)) is_kept_[operand.id] = true;
    const std::optional<Place> place = operand.is(OperandKind::Register) ? places_[operand.id] : std::nullopt;
    if (place) is_kept_[place->variable] = true;
    for (const Operand& element : operand.elements) keep_all_in(element);
  }

  // Any use of an address that is not followed here may lead to an access that is not seen here.
  void note_uses(const Instruction& instruction) {
    const bool is_followed = result_of(instruction) && places_[instruction.operands[0].id];
    if (is_followed || instruction.opcode == Opcode::Setp) return;
    const std::optional<Place> target = target_of(instruction);
    for (const Operand& operand : instruction.operands) {
      if (!target || &operand != &address_in(instruction)) keep_all_in(operand);
    }
    if (target) add_slots(instruction, *target);
  }

  void add_slots(const Instruction& transfer, const Place& target) {
    const ptx::Variable& variable = body_.variables[target.variable];
    const uint32_t size = bytes_of(transfer.type());
    const int64_t whole = int64_t{size} * transfer.vector_size;
    Form form(transfer);
    form.take(Modifier::Volatile);  // No other thread can see a thread's stack.
    const bool is_good = form.is_finished() && size != 0 && size <= sizeof(uint64_t) && target.offset >= 0 &&
                         target.offset + whole <= static_cast<int64_t>(variable.size) &&
                         target.offset % whole == 0 && variable.alignment % whole == 0 &&
                         values_in(transfer).parts().size() == transfer.vector_size;
    if (!is_good) {
      is_kept_[target.variable] = true;
      return;
    }
    for (int64_t at = target.offset; at < target.offset + whole; at += size) {
      uint32_t& largest = slots_[target.variable][at].size;
      largest = std::max(largest, size);
    }
  }

  uint32_t bits_in(const Operand& value, Type type) const {
    return value.is(OperandKind::Register) ? bits_of(body_.registers[value.id].type) : bits_of(type);
  }

  // A load may take the low bytes of a slot, but a store must fill it. Only integers can change their width.
  bool fits(const Instruction& transfer, const Operand& value, const StackSlot& slot) const {
    const Type type = transfer.type();
    const bool is_register = value.is_plain_register() && bits_in(value, type) >= 16;
    if (!is_register && !value.is(OperandKind::Constant) && !value.is(OperandKind::Sink)) return false;
    if (bytes_of(type) != slot.size && transfer.opcode == Opcode::St) return false;
    if (bits_in(value, type) == bits_of(type) && bytes_of(type) == slot.size) return true;
    return !is_float(type) && !(is_register && is_float(body_.registers[value.id].type));
  }

  void check_fit(const Instruction& instruction) {
    const std::optional<Place> target = target_of(instruction);
    if (!target || is_kept_[target->variable]) return;
    const std::map<int64_t, StackSlot>& slots = slots_[target->variable];
    int64_t at = target->offset;
    for (const Operand& value : values_in(instruction).parts()) {
      const auto slot = slots.find(at);
      const bool overlaps = std::next(slot) != slots.end() && std::next(slot)->first < at + slot->second.size;
      if (overlaps || !fits(instruction, value, slot->second)) is_kept_[target->variable] = true;
      at += bytes_of(instruction.type());
    }
  }

  Instruction make_move(const Instruction& transfer, const Operand& value, const StackSlot& slot) const {
    const Operand held{.kind = OperandKind::Register, .id = slot.id, .position = value.position};
    const Type type = transfer.type();
    Instruction move;
    move.operands = transfer.opcode == Opcode::Ld ? std::vector{value, held} : std::vector{held, value};
    std::tie(move.guard, move.text, move.position, move.source) =
        std::tie(transfer.guard, transfer.text, transfer.position, transfer.source);
    const uint32_t result_bits = bits_in(move.operands[0], type);
    const bool is_plain = result_bits == bits_of(type) && bits_in(move.operands[1], type) == result_bits;
    const char kind = is_signed(type) ? 's' : 'u';
    move.opcode = is_plain ? Opcode::Mov : Opcode::Cvt;
    move.type_count = is_plain ? 1 : 2;
    move.types = {is_plain ? type : sized_type(kind, result_bits),
                  is_plain ? Type::None : sized_type(kind, bits_of(type))};
    return move;
  }

  bool add_registers() {
    const size_t before = body_.registers.size();
    for (uint32_t variable = 0; variable < slots_.size(); ++variable) {
      if (is_kept_[variable]) continue;
      for (auto& [offset, slot] : slots_[variable]) {
        slot.id = static_cast<uint32_t>(body_.registers.size());
        body_.registers.push_back(
            {body_.variables[variable].name, sized_type('b', std::max(8 * slot.size, 16U))});
      }
    }
    return body_.registers.size() > before;
  }

  bool rewrite() {
    if (!add_registers()) return false;
    std::vector<uint32_t> new_index;
    for (Instruction& instruction : std::exchange(body_.instructions, {})) {
      new_index.push_back(static_cast<uint32_t>(body_.instructions.size()));
      const std::optional<Place> target = target_of(instruction);
      if (!target || is_kept_[target->variable]) {
        body_.instructions.push_back(std::move(instruction));
        continue;
      }
      int64_t at = target->offset;
      for (const Operand& value : values_in(instruction).parts()) {
        const StackSlot& slot =
            slots_[target->variable].at(std::exchange(at, at + bytes_of(instruction.type())));
        if (!value.is(OperandKind::Sink)) body_.instructions.push_back(make_move(instruction, value, slot));
      }
    }
    new_index.push_back(static_cast<uint32_t>(body_.instructions.size()));
    for (ptx::Label& label : body_.labels) label.instruction = new_index[label.instruction];
    return true;
  }

  Body& body_;
  std::vector<uint32_t> writes_;                     // by register
  std::vector<std::optional<Place>> places_;         // by register, for those that only ever hold one address
  std::vector<bool> is_kept_;                        // by variable, whether it stays in memory
  std::vector<std::map<int64_t, StackSlot>> slots_;  // by variable, and then by offset
};

void mark_variables(const Operand& operand, std::vector<bool>& is_named) {
  if (operand.is(OperandKind::Local)) is_named[operand.id] = true;
  for (const Operand& element : operand.elements) mark_variables(element, is_named);
}

}  // namespace

bool promote_slots(Body& body, bool keeps_locals) {
  const size_t passed = body.parameters.size() + body.returns.size();
  return body.variables.size() > passed && Promoter(body, keeps_locals).run();
}

void shrink_unused_variables(Body& body, size_t first) {
  std::vector<bool> is_named(body.variables.size());
  for (const Instruction& instruction : body.instructions) {
    for (const Operand& operand : instruction.operands) mark_variables(operand, is_named);
  }
  for (size_t id = first; id < body.variables.size(); ++id) {
    if (is_named[id]) continue;
    body.variables[id].size = 0;
    body.variables[id].alignment = 1;
  }
}

}  // namespace kernspect::exec
