#include "exec/lower/origins.hpp"

#include <algorithm>

#include "exec/memory/addresses.hpp"

namespace kernspect::exec {
namespace {

using ptx::Instruction;
using ptx::Opcode;
using ptx::Operand;
using ptx::OperandKind;

// A value with more roots than this counts as having none.
constexpr size_t kMostRoots = 8;

// If values still change after this many passes over a function, none of its accesses gets an origin.
constexpr uint32_t kMostPasses = 16;

// What is known of a register's value. It is empty until some instruction has been seen to set it. With no
// roots it is a narrow number, or else a wide one, which may be anything.
using Value = std::optional<Origin>;

Origin narrow() {
  return {};
}

Origin anything() {
  return {.has_wide_offset = true};
}

bool is_narrow(const Origin& value) {
  return value == narrow();
}

Value sum(const Value& a, const Value& b) {
  if (!a || !b) return std::nullopt;
  Origin both{.has_wide_offset = a->has_wide_offset || b->has_wide_offset};
  std::ranges::set_union(a->roots, b->roots, std::back_inserter(both.roots));
  return both.roots.size() <= kMostRoots ? both : anything();
}

Value either(const Value& a, const Value& b) {
  if (!a || !b) return a ? a : b;
  return a->roots.empty() == b->roots.empty() ? sum(a, b) : anything();
}

// Returns the result of arithmetic, such as a product, that turns a pointer into something else.
Value scrambled(const Value& a, const Value& b) {
  if (!a || !b) return std::nullopt;
  return is_narrow(*a) && is_narrow(*b) ? narrow() : anything();
}

bool is_small(int64_t number) {
  return number >= INT32_MIN && number <= INT32_MAX;
}

class OriginFinder {
 public:
  OriginFinder(const ptx::Body& body, const ptx::ControlFlow& flow, const AddressOfVariable& address_of)
      : body_(body),
        flow_(flow),
        address_of_(address_of),
        anywhere_(body.registers.size()),
        origins_(body.instructions.size()) {
    for (const Operand& parameter : body.parameters)
      for_each_register(parameter, [this](const Operand& operand) { anywhere_[operand.id] = anything(); });
  }

  std::vector<Origin> find() {
    for (uint32_t pass = 0; pass < kMostPasses; ++pass) {
      bool has_changed = false;
      for (const uint32_t block : flow_.order) has_changed |= follow(flow_.blocks[block]);
      if (!has_changed) return std::move(origins_);
    }
    return std::vector<Origin>(body_.instructions.size());
  }

 private:
  // Follows one basic block, and returns true if that has added to what some register may hold. Within a
  // block, a register has the value that was set last. On entry it may have any that some block leaves.
  bool follow(const ptx::BasicBlock& block) {
    in_block_.clear();
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Instruction& instruction = body_.instructions[index];
      for (const Operand& operand : instruction.operands) {
        if (operand.is(OperandKind::Address) && operand.elements.size() == 1)
          origins_[index] = value_of(operand.elements[0]).value_or(narrow());
        // A bulk copy has up to three addresses, and the one in global memory counts.
        const auto position = static_cast<size_t>(&operand - instruction.operands.data());
        if (family_of(instruction) == Family::Bulk && position < 2 &&
            instruction.spaces[position] == Space::Global)
          break;
      }
      const Value result = result_of(instruction);
      for_each_written(instruction, [&](uint32_t id) {
        if (!is_long(id)) return;
        Value value = instruction.guard ? either(value_in(id), result) : result;
        in_block_[id] = std::move(value);
      });
    }
    bool has_changed = false;
    for (const auto& [id, value] : in_block_) {
      Value widened = either(anywhere_[id], value);
      has_changed |= widened != anywhere_[id];
      anywhere_[id] = std::move(widened);
    }
    return has_changed;
  }

  bool is_long(uint32_t id) const { return bits_of(body_.registers[id].type) >= 64; }

  Value value_in(uint32_t id) const {
    if (!is_long(id)) return narrow();
    const auto found = in_block_.find(id);
    return found != in_block_.end() ? found->second : anywhere_[id];
  }

  Value value_of(const Operand& operand) const {
    switch (operand.kind) {
      case OperandKind::Register: return value_in(operand.id);
      case OperandKind::Constant: return is_small(operand.value) ? narrow() : anything();
      case OperandKind::Vector:
        return operand.elements.size() == 1 ? value_of(operand.elements[0]) : anything();
      case OperandKind::Indexed: return value_of(operand.elements.back());
      case OperandKind::Local:
      case OperandKind::Global: {
        const std::optional<uint64_t> address = address_of_(operand);
        return address && window_around(*address) != kParameterWindow ? Origin{{*address}} : anything();
      }
      default: return anything();
    }
  }

  Value loaded_by(const Instruction& load) const {
    if (bits_of(load.type()) < 64) return narrow();
    const std::vector<Operand>& brackets = load.operands[1].elements;
    if (load.vector_size != 1 || bits_of(load.type()) != 64 || brackets.size() != 1 ||
        !brackets[0].is(OperandKind::Local))
      return anything();
    const std::optional<uint64_t> place = address_of_(brackets[0]);
    if (!place || window_around(*place) != kParameterWindow) return anything();
    return Origin{{*place + static_cast<uint64_t>(brackets[0].value)}};
  }

  // A mask of the low bits leaves a small number, and one that clears only low bits aligns a pointer.
  Value masked(const Operand& value, const Operand& mask) const {
    if (!mask.is_integer() || !is_small(mask.value)) return scrambled(value_of(value), value_of(mask));
    return mask.value >= 0 ? narrow() : value_of(value);
  }

  Value result_of(const Instruction& instruction) const {
    if (instruction.is_opaque() || instruction.operands.size() < 2) return anything();
    const auto source = [&](size_t index) {
      return index < instruction.operands.size() ? value_of(instruction.operands[index]) : anything();
    };
    const std::vector<Operand>& operands = instruction.operands;
    if (operands[0].parts().size() != 1 || instruction.has(ptx::Modifier::Hi)) return anything();
    switch (instruction.opcode) {
      case Opcode::Ld:
      case Opcode::Ldu: return loaded_by(instruction);
      case Opcode::Mov: return source(1);
      case Opcode::Cvta: return has_short_addresses(instruction.space()) ? anything() : source(1);
      case Opcode::Cvt:
        if (is_float(instruction.types[1])) return anything();
        return bits_of(instruction.types[1]) < 64 ? narrow() : scrambled(source(1), narrow());
      case Opcode::Add: return sum(source(1), source(2));
      case Opcode::Or:
        return operands.back().is_integer() ? sum(source(1), source(2)) : scrambled(source(1), source(2));
      case Opcode::Sub: return subtract(source(1), source(2));
      case Opcode::Mad: return sum(scrambled(source(1), source(2)), source(3));
      case Opcode::And: return masked(operands[1], operands.back());
      case Opcode::Selp:
      case Opcode::Min:
      case Opcode::Max: return either(source(1), source(2));
      case Opcode::Neg: return scrambled(source(1), narrow());
      // A long shift is how a pointer is put together from two halves.
      case Opcode::Shl:
        return operands.back().is_integer() && operands.back().value < 32 ? scrambled(source(1), narrow())
                                                                          : anything();
      case Opcode::Mul:
      case Opcode::Shr:
      case Opcode::Div:
      case Opcode::Rem: return scrambled(source(1), source(2));
      default: return anything();
    }
  }

  // The difference of two pointers is no pointer, but added to a third it may lead anywhere.
  static Value subtract(const Value& a, const Value& b) {
    if (!a || !b) return std::nullopt;
    return is_narrow(*b) ? a : anything();
  }

  const ptx::Body& body_;
  const ptx::ControlFlow& flow_;
  const AddressOfVariable& address_of_;
  std::vector<Value> anywhere_;  // by register
  std::map<uint32_t, Value> in_block_;
  std::vector<Origin> origins_;
};

}  // namespace

std::vector<Origin> find_origins(const ptx::Body& body, const ptx::ControlFlow& flow,
                                 const AddressOfVariable& address_of) {
  return OriginFinder(body, flow, address_of).find();
}

}  // namespace kernspect::exec
