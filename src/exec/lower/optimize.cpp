#include "exec/lower/optimize.hpp"

#include <algorithm>
#include <functional>

#include "exec/ir/integer_meaning.hpp"
#include "exec/ir/scalar.hpp"
#include "ptx/control_flow.hpp"
#include "ptx/validate.hpp"

namespace kernspect::exec {
namespace {

using namespace ptx;

bool is_plain_integer_type(Type type) {
  const bool is_whole = class_of(type) == TypeClass::Bits || (is_integer(type) && scalar_type_of(type));
  return is_whole && (bits_of(type) == 32 || bits_of(type) == 64);
}

// Returns the result of an integer instruction whose sources are all constants. Floats are left alone, since
// their rounding is the device's business.
std::optional<Scalar<uint64_t>> fold(const Instruction& instruction) try {
  const bool is_candidate = family_of(instruction) == Family::Integer &&
                            instruction.info().effect == Effect::Pure &&
                            is_plain_integer_type(instruction.type()) && instruction.operands.size() > 1 &&
                            instruction.operands[0].is_plain_register();
  if (!is_candidate || !std::all_of(instruction.operands.begin() + 1, instruction.operands.end(),
                                    std::mem_fn(&Operand::is_integer)))
    return std::nullopt;
  Form form(instruction);
  const IntegerForm integer = take_integer_form(form);
  form.finish();
  // A conversion may also have to fill a wider register.
  if (integer.gives_carry || integer.opcode == Opcode::Cvt) return std::nullopt;
  const auto source = [&instruction](size_t index, uint32_t bits) {
    if (index + 1 >= instruction.operands.size()) throw Unsupported{};
    return Scalar<uint64_t>(instruction.operands[index + 1].constant().bits, bits);
  };
  return compute_integer(integer, source).first;
} catch (const Unsupported&) {
  return std::nullopt;
}

void fold_to_move(Instruction& instruction) {
  const std::optional<Scalar<uint64_t>> result = fold(instruction);
  if (!result) return;
  instruction.opcode = Opcode::Mov;
  instruction.text = result->bits == 64 ? "mov.b64" : "mov.b32";
  instruction.types = {result->bits == 64 ? Type::B64 : Type::B32};
  instruction.type_count = 1;
  instruction.modifiers = {};
  instruction.operands[1].value = static_cast<int64_t>(result->value);
  instruction.operands.resize(2);
}

// Within one block, replaces a register by the constant or register that it was last set to.
class CopyPropagator {
 public:
  CopyPropagator(const Module& module, Body& body)
      : module_(module), body_(body), versions_(body.registers.size()) {}

  void run(const BasicBlock& block) {
    copies_.clear();
    for (uint32_t i = block.begin; i < block.end; ++i) {
      Instruction& instruction = body_.instructions[i];
      if (!instruction.is_opaque()) {
        substitute(instruction);
        fold_to_move(instruction);
      }
      for_each_written(instruction, [this](uint32_t id) {
        ++versions_[id];
        copies_.erase(id);
      });
      remember(instruction);
    }
  }

 private:
  struct Copy {
    Operand source;
    uint32_t source_version = 0;
  };

  const Operand* find(uint32_t id) const {
    const auto found = copies_.find(id);
    if (found == copies_.end()) return nullptr;
    const Copy& copy = found->second;
    return copy.source.is_integer() || versions_[copy.source.id] == copy.source_version ? &copy.source
                                                                                        : nullptr;
  }

  void substitute(Instruction& instruction) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      Operand& operand = instruction.operands[i];
      if (writes_operand(instruction, i)) continue;
      for_each_register(operand, [this](Operand& part) {
        const Operand* source = find(part.id);
        if (source != nullptr && source->is(OperandKind::Register)) part.id = source->id;
      });
      const Operand* source = operand.is_plain_register() ? find(operand.id) : nullptr;
      const Type type = instruction.operand_type(i);
      if (source == nullptr || !source->is_integer() || !is_plain_integer_type(type)) continue;
      if (bits_of(type) != bits_of(body_.registers[operand.id].type)) continue;
      // Some operands must be registers, and a constant may have a narrower range than a register.
      const Operand original = std::exchange(operand, *source);
      if (judge_instruction(module_, body_, instruction) == Verdict::Invalid ||
          is_slip(module_, body_, instruction))
        operand = original;
    }
  }

  bool can_stand_for(uint32_t source, uint32_t target) const {
    const Type type = body_.registers[source].type;
    return type == body_.registers[target].type || class_of(type) == TypeClass::Bits;
  }

  void remember(const Instruction& instruction) {
    const bool is_global_cvta = instruction.opcode == Opcode::Cvta && instruction.space() == Space::Global;
    if ((instruction.opcode != Opcode::Mov && !is_global_cvta) || instruction.guard ||
        instruction.is_opaque())
      return;
    const Operand& target = instruction.operands[0];
    const Operand& source = instruction.operands[1];
    if (!target.is_plain_register()) return;
    if (source.is_integer() && is_plain_integer_type(instruction.type())) {
      copies_[target.id] = {source};
    } else if (source.is_plain_register() && source.id != target.id && can_stand_for(source.id, target.id)) {
      copies_[target.id] = {source, versions_[source.id]};
    }
  }

  const Module& module_;
  Body& body_;
  std::vector<uint32_t> versions_;  // how often each register has been written
  std::unordered_map<uint32_t, Copy> copies_;
};

// Returns true if the instruction may go once nothing reads its results. One that the CPU device would refuse
// stays, so that it is still refused.
bool is_removable(const Instruction& instruction) {
  const OpcodeInfo& info = instruction.info();
  return info.effect == Effect::Pure && info.family != Family::None && !instruction.is_opaque() &&
         !instruction.has(Modifier::Cc);
}

std::vector<bool> find_dead(const Body& body) {
  std::vector<uint32_t> reads(body.registers.size());
  for (const Instruction& instruction : body.instructions)
    for_each_read(instruction, [&reads](uint32_t id) { ++reads[id]; });
  for (const Operand& result : body.returns)
    for_each_register(result, [&reads](const Operand& part) { ++reads[part.id]; });

  std::vector<bool> is_dead(body.instructions.size());
  for (size_t i = body.instructions.size(); i-- > 0;) {
    const Instruction& instruction = body.instructions[i];
    bool is_used = !is_removable(instruction);
    for_each_written(instruction, [&](uint32_t id) { is_used |= reads[id] > 0; });
    if (is_used) continue;
    is_dead[i] = true;
    for_each_read(instruction, [&reads](uint32_t id) { --reads[id]; });
  }
  return is_dead;
}

// Finds the jumps to the very next instruction. There are many, since a build with -G ends every block with a
// jump, and so does an inlined function.
std::vector<bool> find_idle_jumps(const Body& body) {
  std::vector<bool> is_idle;
  for (const Instruction& instruction : body.instructions) {
    const bool jumps = instruction.opcode == Opcode::Bra && !instruction.is_opaque();
    is_idle.push_back(jumps && body.labels[instruction.operands[0].id].instruction == is_idle.size() + 1);
  }
  return is_idle;
}

void remove(Body& body, const std::vector<bool>& is_dead) {
  std::vector<Instruction> kept;
  std::vector<uint32_t> new_index;
  for (size_t i = 0; i < body.instructions.size(); ++i) {
    new_index.push_back(static_cast<uint32_t>(kept.size()));
    if (!is_dead[i]) kept.push_back(std::move(body.instructions[i]));
  }
  new_index.push_back(static_cast<uint32_t>(kept.size()));
  for (Label& label : body.labels) label.instruction = new_index[label.instruction];
  body.instructions = std::move(kept);
}

}  // namespace

void optimize(const Module& module, Body& body) {
  remove(body, find_idle_jumps(body));
  CopyPropagator propagator(module, body);
  for (const BasicBlock& block : find_control_flow(body).blocks) propagator.run(block);
  remove(body, find_dead(body));
}

}  // namespace kernspect::exec
