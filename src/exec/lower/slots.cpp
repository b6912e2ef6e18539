#include "exec/lower/slots.hpp"

namespace kernspect::exec {

Width width_of(ptx::Type type) {
  if (type == ptx::Type::Pred) return Width::Predicate;
  return bits_of(type) > 32 ? Width::Long : Width::Word;
}

Rows::Rows(Program& program) : program_(program) {
  program.sink = add(Width::Long);
  program.frame = add(Width::Word);
  program.stack_top = add(Width::Word);
  program.carry = add(Width::Word);
}

Slot Rows::add(Width width) {
  const Slot slot{program_.rows, width};
  program_.rows += width == Width::Long ? 2 : 1;
  return slot;
}

Slot Rows::constant(Width width, uint64_t value) {
  if (width == Width::Word) value = static_cast<uint32_t>(value);
  const auto [entry, is_new] = constants_.try_emplace({width, value});
  if (is_new) program_.constants.emplace_back(entry->second = add(width), value);
  return entry->second;
}

Slot Rows::special(ptx::Special special, uint32_t axis) {
  for (const SpecialSlot& known : program_.specials) {
    if (known.special == special && known.axis == axis) return known.slot;
  }
  program_.specials.push_back({add(Width::Word), special, axis});
  return program_.specials.back().slot;
}

RegisterSlots::RegisterSlots(Rows& rows, const ptx::Body& body, const ptx::ControlFlow& flow)
    : rows_(rows),
      body_(body),
      is_temporary_(find_temporaries(body, flow)),
      is_read_(body.registers.size()),
      last_use_(body.registers.size()),
      slots_(body.registers.size()) {
  for (uint32_t index = 0; index < body.instructions.size(); ++index) {
    const auto note = [&](uint32_t id) { last_use_[id] = index; };
    for_each_read(body.instructions[index], note);
    for_each_written(body.instructions[index], note);
    for_each_read(body.instructions[index], [this](uint32_t id) { is_read_[id] = true; });
  }
  for (const ptx::Operand& result : body.returns)
    for_each_register(result, [this](const ptx::Operand& part) { is_read_[part.id] = true; });
}

Slot RegisterSlots::slot_of(uint32_t id) {
  std::optional<Slot>& slot = slots_[id];
  if (slot) return *slot;
  const ptx::Type type = body_.registers[id].type;
  if (type == ptx::Type::B128) pin(id);
  std::vector<Slot>& free = free_[static_cast<size_t>(width_of(type))];
  if (is_temporary_[id] && !free.empty()) {
    slot = free.back();
    free.pop_back();
    return *slot;
  }
  slot = all_.emplace_back(rows_.add(width_of(type)));
  if (type == ptx::Type::B128) all_.push_back(rows_.add(Width::Long));
  return *slot;
}

void RegisterSlots::finish(uint32_t index) {
  const auto release = [&](uint32_t id) {
    std::optional<Slot>& slot = slots_[id];
    if (!is_temporary_[id] || last_use_[id] != index || !slot) return;
    free_[static_cast<size_t>(slot->width)].push_back(*slot);
    slot.reset();
  };
  for_each_read(body_.instructions[index], release);
  for_each_written(body_.instructions[index], release);
}

}  // namespace kernspect::exec
