#include "exec/lower/invariants.hpp"

#include <algorithm>

#include "ptx/control_flow.hpp"

namespace kernspect::exec {
namespace {

using namespace ptx;

// At most this many instructions run once in each block. Compiled code repeats them wherever it needs their
// results, so they must be few and cheap.
constexpr uint32_t kMostIndexInstructions = 24;

bool is_index_arithmetic(const Instruction& instruction) {
  using enum Opcode;
  constexpr std::array kCheap = {Add, Sub, Mul, Mad, Shl, Cvt, Cvta, Mov};
  const auto is_whole = [](Type type) {
    return !is_float(type) && bits_of(type) >= 16 && bits_of(type) <= 64;
  };
  return std::ranges::count(kCheap, instruction.opcode) > 0 &&
         instruction.operands[0].is(OperandKind::Register) && is_whole(instruction.type()) &&
         (instruction.opcode != Cvt || is_whole(instruction.types[1]));
}

}  // namespace

InvariantFinder::InvariantFinder(const Body& body, const Kernel& kernel)
    : kernel_(kernel),
      writes_(count_writes(body)),
      frequencies_(body.registers.size(), Frequency::EachTime) {}

Frequency InvariantFinder::frequency_of(const Instruction& instruction) const {
  const bool is_pure = instruction.info().effect == Effect::Pure && !instruction.has(Modifier::Cc);
  if (instruction.guard || instruction.is_opaque() || !(is_pure || loads_parameter(instruction)))
    return Frequency::EachTime;
  bool is_only_writer = true;
  for_each_written(instruction, [&](uint32_t id) { is_only_writer &= writes_[id] == 1; });
  if (!is_only_writer) return Frequency::EachTime;
  const Frequency frequency = frequency_of({instruction.operands.begin() + 1, instruction.operands.end()});
  if (frequency != Frequency::EachBlock) return frequency;
  return index_instructions_ < kMostIndexInstructions && is_index_arithmetic(instruction)
             ? frequency
             : Frequency::EachTime;
}

void InvariantFinder::add(const Instruction& instruction, Frequency frequency) {
  for_each_written(instruction, [&](uint32_t id) { frequencies_[id] = frequency; });
  if (frequency == Frequency::EachBlock) ++index_instructions_;
}

// Returns true for a load from a kernel's parameter that cannot fault. No other load may run before its turn.
bool InvariantFinder::loads_parameter(const Instruction& instruction) const {
  if (instruction.opcode != Opcode::Ld || instruction.space() != Space::Param ||
      instruction.operands[1].elements.empty())
    return false;
  const Operand& base = instruction.operands[1].elements[0];
  if (!base.is(OperandKind::Local) || base.id >= kernel_.parameters.size()) return false;
  const Parameter& parameter = kernel_.parameters[base.id];
  const int64_t size = int64_t{bytes_of(instruction.type())} * instruction.vector_size;
  return size > 0 && base.value >= 0 && base.value <= parameter.size - size &&
         (parameter.offset.value_or(0) + base.value) % size == 0;
}

Frequency InvariantFinder::frequency_of(std::span<const Operand> operands) const {
  Frequency most = Frequency::Once;
  for (const Operand& operand : operands) {
    Frequency own = frequency_of({operand.elements.begin(), operand.elements.end()});
    if (operand.is(OperandKind::Register)) own = frequencies_[operand.id];
    if (operand.is(OperandKind::Special)) {
      const auto special = static_cast<Special>(operand.id);
      if (special == Special::Ctaid) own = Frequency::EachBlock;
      if (special >= Special::Clock || special == Special::ClusterId) own = Frequency::EachTime;
    }
    most = std::max(most, own);
  }
  return most;
}

}  // namespace kernspect::exec
