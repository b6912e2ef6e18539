#include "exec/lower/arrays.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

// What is known of a register's value.
struct Pointee {
  // A Loaded value came from memory, and may be a pointer, but it becomes a Number once it is scaled. A
  // Muddled one has an array's address in it in some other way, as the distance between two arrays has, and
  // it stays Muddled.
  enum class Kind : uint8_t { Unset, Number, Pointer, Loaded, Muddled };

  Kind kind = Kind::Unset;
  std::vector<uint32_t> arrays = {};  // of a pointer, in order

  bool is(Kind wanted) const { return kind == wanted; }
  bool operator==(const Pointee&) const = default;
};

using enum Pointee::Kind;

Pointee either_pointee(const Pointee& a, const Pointee& b) {
  constexpr size_t kMostArrays = 8;
  if (a.is(Unset) || b.is(Unset)) return a.is(Unset) ? b : a;
  if (a.is(Pointer) != b.is(Pointer)) return {Muddled};
  Pointee both{std::max(a.kind, b.kind)};
  std::ranges::set_union(a.arrays, b.arrays, std::back_inserter(both.arrays));
  return both.arrays.size() <= kMostArrays ? both : Pointee{Muddled};
}

Pointee added(const Pointee& a, const Pointee& b) {
  if (a.is(Unset) || b.is(Unset)) return {};
  if (a.is(Number) || b.is(Number)) return a.is(Number) ? b : a;
  return {a.is(Loaded) && b.is(Loaded) ? Loaded : Muddled};
}

Pointee subtracted(const Pointee& a, const Pointee& b) {
  if (a == b && a.arrays.size() == 1) return {Number};
  return b.is(Pointer) && !a.is(Unset) ? Pointee{Muddled} : added(a, b);
}

Pointee scaled(const Pointee& value) {
  if (value.is(Loaded)) return {Number};
  return value.is(Pointer) ? Pointee{Muddled} : value;
}

class ArrayFinder {
 public:
  explicit ArrayFinder(const FunctionContext& context)
      : context_(context),
        body_(context.routine.body),
        arrays_(context.program.arrays),
        anywhere_(body_.registers.size()),
        found_(body_.instructions.size()) {
    for (const Operand& parameter : body_.parameters)
      for_each_register(parameter, [this](const Operand& operand) { anywhere_[operand.id] = {Loaded}; });
  }

  std::vector<std::vector<uint32_t>> find() {
    constexpr uint32_t kMostPasses = 16;
    for (uint32_t pass = 0; pass < kMostPasses; ++pass) {
      bool has_changed = false;
      for (const uint32_t block : context_.flow.order) has_changed |= follow(context_.flow.blocks[block]);
      if (has_changed) continue;
      end_each_at_the_next();
      return std::move(found_);
    }
    return std::vector<std::vector<uint32_t>>(body_.instructions.size());
  }

 private:
  static constexpr int64_t kWholeVariable = -1;

  // Follows one basic block, and returns true if that has added to what some register may hold. Within a
  // block, a register has the value that was set last. On entry it may have any that some block leaves.
  bool follow(const ptx::BasicBlock& block) {
    in_block_.clear();
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Instruction& instruction = body_.instructions[index];
      const auto address = std::ranges::find(instruction.operands, OperandKind::Address, &Operand::kind);
      if (address != instruction.operands.end() && address->elements.size() == 1)
        found_[index] = value_of(address->elements[0]).arrays;
      const Pointee result = result_of(instruction);
      for_each_written(instruction, [&](uint32_t id) {
        Pointee value = instruction.guard ? either_pointee(value_in(id), result) : result;
        in_block_[id] = std::move(value);
      });
    }
    bool has_changed = false;
    for (const auto& [id, value] : in_block_) {
      Pointee widened = either_pointee(anywhere_[id], value);
      has_changed |= widened != anywhere_[id];
      anywhere_[id] = std::move(widened);
    }
    return has_changed;
  }

  const Pointee& value_in(uint32_t id) const {
    const auto found = in_block_.find(id);
    return found != in_block_.end() ? found->second : anywhere_[id];
  }

  Pointee value_of(const Operand& operand) {
    if (operand.is(OperandKind::Register)) return value_in(operand.id);
    if (operand.is(OperandKind::Local) || operand.is(OperandKind::Global)) return value_of_variable(operand);
    if (operand.is(OperandKind::Indexed)) return value_of(operand.elements.back());
    Pointee parts{Number};
    for (const Operand& element : operand.elements) parts = added(parts, scaled(value_of(element)));
    return parts;
  }

  Pointee value_of_variable(const Operand& operand) {
    const ptx::Variable& variable = variable_of(context_.module, body_, operand);
    if (variable.space == Space::Local && operand.is(OperandKind::Local))
      return local_array(operand.id, kWholeVariable);
    const auto offset = context_.shared.offsets.find(variable.position.offset);
    if (variable.space != Space::Shared || offset == context_.shared.offsets.end()) return {Loaded};
    const auto array = std::ranges::find_if(arrays_, [&](const Array& each) {
      return each.space == Space::Shared && each.start == offset->second;
    });
    if (array == arrays_.end()) return {Loaded};
    return {Pointer, {static_cast<uint32_t>(array - arrays_.begin())}};
  }

  Pointee local_array(uint32_t id, int64_t offset) {
    const auto [entry, is_new] = locals_.try_emplace({id, offset}, static_cast<uint32_t>(arrays_.size()));
    if (is_new) {
      const ptx::Variable& variable = body_.variables[id];
      const auto skipped = static_cast<uint64_t>(std::max<int64_t>(offset, 0));
      arrays_.push_back({is_depot(id) ? "" : std::string(variable.name), Space::Local,
                         context_.frame_offsets[id] + skipped, variable.size - skipped,
                         !context_.is_kernel()});
    }
    return {Pointer, {entry->second}};
  }

  bool is_depot(uint32_t id) const { return body_.variables[id].name.starts_with("__local_depot"); }

  std::optional<Pointee> start_in_depot(const Instruction& add) {
    const Operand& base = add.operands[1];
    const Operand& offset = add.operands.back();
    if (add.type() != Type::U64 || !base.is_plain_register() || !offset.is_integer() ||
        !body_.registers[base.id].name.starts_with("%SP"))
      return std::nullopt;
    for (const auto& [key, array] : locals_) {
      const auto [id, start] = key;
      const bool is_within = static_cast<uint64_t>(offset.value) < body_.variables[id].size;
      if (start == kWholeVariable && is_depot(id) && is_within &&
          value_in(base.id).arrays == std::vector{array})
        return local_array(id, offset.value);
    }
    return std::nullopt;
  }

  void end_each_at_the_next() {
    for (auto entry = locals_.begin(); entry != locals_.end(); ++entry) {
      const auto next = std::next(entry);
      if (entry->first.second != kWholeVariable && next != locals_.end() &&
          next->first.first == entry->first.first)
        arrays_[entry->second].size = static_cast<uint64_t>(next->first.second - entry->first.second);
    }
  }

  Pointee loaded_by(const Instruction& load) const {
    const bool is_from_the_host =
        context_.is_kernel() && load.space() == Space::Param &&
        std::ranges::all_of(load.operands.back().elements, [this](const Operand& base) {
          return base.is(OperandKind::Local) && base.id < context_.kernel.parameters.size();
        });
    return {bits_of(load.type()) < 64 || is_from_the_host ? Number : Loaded};
  }

  Pointee result_of(const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.is_opaque() || instruction.opcode == Opcode::Call) return {Loaded};
    if (instruction.opcode == Opcode::Ld || instruction.opcode == Opcode::Atom) return loaded_by(instruction);
    if (operands.size() < 2 || operands[0].parts().size() != 1) return mixed(instruction);
    const auto source = [&](size_t index) {
      return index < operands.size() ? value_of(operands[index]) : Pointee{Muddled};
    };
    switch (instruction.opcode) {
      case Opcode::Mov:
      case Opcode::Cvta:
      case Opcode::Cvt: return source(1);
      case Opcode::Add:
        if (const std::optional<Pointee> start = start_in_depot(instruction)) return *start;
        return added(source(1), source(2));
      case Opcode::Or:
      case Opcode::Xor: return added(source(1), source(2));
      case Opcode::Sub: return subtracted(source(1), source(2));
      case Opcode::Mad: return added(added(scaled(source(1)), scaled(source(2))), source(3));
      case Opcode::Selp: return either_pointee(source(1), source(2));
      // A mask that clears only low bits aligns a pointer.
      case Opcode::And:
        return operands.back().is_integer() && operands.back().value < 0 && operands.back().value >= -4096
                   ? source(1)
                   : mixed(instruction);
      case Opcode::Setp: return {Number};
      default: return mixed(instruction);
    }
  }

  Pointee mixed(const Instruction& instruction) {
    Pointee result{Number};
    for (size_t i = 1; i < instruction.operands.size(); ++i) {
      const Operand& operand = instruction.operands[i];
      if (!operand.is(OperandKind::Address)) result = added(result, scaled(value_of(operand)));
    }
    return result;
  }

  const FunctionContext& context_;
  const ptx::Body& body_;
  std::vector<Array>& arrays_;
  std::vector<Pointee> anywhere_;  // by register
  std::map<uint32_t, Pointee> in_block_;
  std::map<std::pair<uint32_t, int64_t>, uint32_t> locals_;  // by variable, and by offset in it
  std::vector<std::vector<uint32_t>> found_;
};

}  // namespace

std::vector<std::vector<uint32_t>> find_arrays(const FunctionContext& context) {
  return ArrayFinder(context).find();
}

// All dynamic arrays start at one place, so only the first of them is added.
void add_shared_arrays(Program& program, const ptx::SharedLayout& layout) {
  bool has_dynamic = false;
  for (const ptx::Variable* variable : layout.variables) {
    const bool is_dynamic = variable->is_dynamic_shared();
    if (is_dynamic ? std::exchange(has_dynamic, true) : variable->size == 0) continue;
    program.arrays.push_back({std::string(variable->name), Space::Shared,
                              layout.offsets.at(variable->position.offset),
                              is_dynamic ? Array::kToTheEnd : variable->size});
  }
}

}  // namespace kernspect::exec
