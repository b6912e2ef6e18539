#include "exec/lower/inline_calls.hpp"

#include <algorithm>

#include "exec/ir/form.hpp"

namespace kernspect::exec {
namespace {

using ptx::Body;

// A longer callee does enough to pay for its call.
constexpr size_t kLongestCallee = 2000;
constexpr size_t kCostliestCallee = 10 * kLongestCallee;

// Copies may add this much to a frame. Real callees take turns in the same stack, but their copies each keep
// their own variables.
constexpr uint64_t kMostAddedBytes = 16 << 10;

uint64_t frame_bytes(const Body& body) {
  uint64_t bytes = 0;
  for (const ptx::Variable& variable : body.variables)
    bytes += variable.space == Space::Shared ? 0 : variable.size;
  return bytes;
}

bool can_be_copied(const Body& callee) {
  const auto moves_stack = [](const Instruction& instruction) {
    return instruction.info().family == Family::Call && instruction.opcode != Opcode::Call;
  };
  // Any other variable is found by the name of its function.
  const auto is_plain = [](const ptx::Variable& variable) {
    return variable.space == Space::Local || variable.space == Space::Param ||
           variable.space == Space::Shared;
  };
  return callee.instructions.size() <= kLongestCallee && !callee.uses_module_registers &&
         std::ranges::none_of(callee.instructions, moves_stack) &&
         std::ranges::all_of(callee.variables, is_plain);
}

size_t count_operands(const std::vector<Operand>& operands) {
  size_t count = operands.size();
  for (const Operand& operand : operands) count += count_operands(operand.elements);
  return count;
}

Instruction make_branch(const Instruction& place, uint32_t label, std::optional<ptx::Guard> guard) {
  Instruction branch;
  branch.opcode = Opcode::Bra;
  branch.guard = guard;
  branch.operands = {{.kind = OperandKind::Label, .id = label}};
  std::tie(branch.text, branch.position, branch.source) = std::tuple("bra", place.position, place.source);
  return branch;
}

// The ids that one copy of a callee has in its caller.
struct Renaming {
  uint32_t first_register = 0;
  uint32_t first_label = 0;
  uint32_t first_inlined_call = 0;
  std::vector<uint32_t> variables = {};

  void apply(Operand& operand) const {
    if (operand.is(OperandKind::Register)) operand.id += first_register;
    if (operand.is(OperandKind::Label)) operand.id += first_label;
    if (operand.is(OperandKind::Local)) operand.id = variables[operand.id];
    for (Operand& element : operand.elements) apply(element);
  }

  // The call that is being replaced comes just before the callee's own.
  void apply(ptx::SourceLine& line) const {
    line.inlined = line.inlined ? *line.inlined + first_inlined_call : first_inlined_call - 1;
  }

  void apply(Instruction& instruction) const {
    if (instruction.guard) instruction.guard->predicate += first_register;
    for (Operand& operand : instruction.operands) apply(operand);
    apply(instruction.source);
  }
};

class Inliner {
 public:
  Inliner(Body& body, const std::map<uint32_t, Callee>& callees, size_t& budget)
      : body_(body), callees_(callees), budget_(budget), passings_(body.variables.size()) {
    for (const Instruction& instruction : body.instructions) count_passings(instruction);
    for (const auto* own : {&body.parameters, &body.returns}) {
      for (const Operand& operand : *own) {
        if (operand.is(OperandKind::Local)) ++passings_[operand.id];
      }
    }
  }

  bool run() {
    const size_t own_labels = body_.labels.size();
    std::vector<Instruction> old = std::exchange(body_.instructions, {});
    std::vector<uint32_t> new_index;
    bool has_inlined = false;
    for (Instruction& instruction : old) {
      new_index.push_back(here());
      if (const Callee* callee = callee_to_copy(instruction)) {
        copy(*callee->body, instruction);
        budget_ -= callee->cost;
        has_inlined = true;
      } else {
        body_.instructions.push_back(std::move(instruction));
      }
    }
    new_index.push_back(here());
    for (ptx::Label& label : std::span(body_.labels).first(own_labels))
      label.instruction = new_index[label.instruction];
    return has_inlined;
  }

 private:
  uint32_t here() const { return static_cast<uint32_t>(body_.instructions.size()); }

  void count_passings(const Instruction& instruction) {
    if (instruction.opcode != Opcode::Call) return;
    for (const Operand& list : instruction.operands) {
      for (const Operand& passed : list.elements) {
        if (passed.is(OperandKind::Local)) ++passings_[passed.id];
      }
    }
  }

  // Returns true if the caller's variables in `passed` can stand for the callee's in `declared`. A callee may
  // change its parameters, so those variables must serve no other call.
  bool can_share(std::span<const Operand> passed, const Body& callee,
                 const std::vector<Operand>& declared) const {
    return std::ranges::equal(passed, declared, [&](const Operand& outer, const Operand& inner) {
      if (!outer.is(OperandKind::Local) || !inner.is(OperandKind::Local)) return false;
      const ptx::Variable& ours = body_.variables[outer.id];
      const ptx::Variable& theirs = callee.variables[inner.id];
      return passings_[outer.id] == 1 && ours.space == Space::Param && ours.size == theirs.size &&
             ours.alignment >= theirs.alignment;
    });
  }

  const Callee* callee_to_copy(const Instruction& call) const {
    if (call.opcode != Opcode::Call || call.is_opaque()) return nullptr;
    const ptx::CallParts parts = split_call(call);
    const auto found =
        parts.callee->is(OperandKind::Function) ? callees_.find(parts.callee->id) : callees_.end();
    if (found == callees_.end() || found->second.cost > budget_) return nullptr;
    const Body& callee = *found->second.body;
    const bool fits = can_share(parts.arguments, callee, callee.parameters) &&
                      can_share(parts.results, callee, callee.returns) &&
                      added_bytes_ + own_bytes(callee) <= kMostAddedBytes;
    return fits ? &found->second : nullptr;
  }

  // Returns the size of the callee's variables, without its parameters and results.
  // Requires: none of those is a register.
  static uint64_t own_bytes(const Body& callee) {
    uint64_t bytes = frame_bytes(callee);
    for (const auto* shared : {&callee.parameters, &callee.returns}) {
      for (const Operand& operand : *shared)
        bytes -= operand.is(OperandKind::Local) ? callee.variables[operand.id].size : 0;
    }
    return bytes;
  }

  Renaming add_declarations(const Body& callee, const ptx::CallParts& parts) {
    constexpr uint32_t kNotShared = UINT32_MAX;
    Renaming names{static_cast<uint32_t>(body_.registers.size()), static_cast<uint32_t>(body_.labels.size()),
                   static_cast<uint32_t>(body_.inlined_calls.size()),
                   std::vector(callee.variables.size(), kNotShared)};
    for (size_t i = 0; i < parts.arguments.size(); ++i)
      names.variables[callee.parameters[i].id] = parts.arguments[i].id;
    for (size_t i = 0; i < parts.results.size(); ++i)
      names.variables[callee.returns[i].id] = parts.results[i].id;
    for (size_t id = 0; id < callee.variables.size(); ++id) {
      if (names.variables[id] != kNotShared) continue;
      names.variables[id] = static_cast<uint32_t>(body_.variables.size());
      body_.variables.push_back(callee.variables[id]);
    }
    std::ranges::copy(callee.registers, std::back_inserter(body_.registers));
    for (const ptx::InlinedCall& call : callee.inlined_calls)
      names.apply(body_.inlined_calls.emplace_back(call).caller);
    return names;
  }

  void copy(const Body& callee, const Instruction& call) {
    body_.inlined_calls.push_back({.caller = call.source});
    const Renaming names = add_declarations(callee, split_call(call));
    const auto end = static_cast<uint32_t>(names.first_label + callee.labels.size());
    if (const std::optional<ptx::Guard> guard = call.guard)
      body_.instructions.push_back(make_branch(call, end, ptx::Guard{guard->predicate, !guard->is_negated}));
    for (ptx::Label label : callee.labels) {
      label.instruction += here();
      for (Operand& target : label.targets) names.apply(target);
      body_.labels.push_back(std::move(label));
    }
    for (Instruction instruction : callee.instructions) {
      names.apply(instruction);
      body_.instructions.push_back(instruction.opcode == Opcode::Ret
                                       ? make_branch(instruction, end, instruction.guard)
                                       : std::move(instruction));
    }
    body_.labels.push_back({.instruction = here()});
    added_bytes_ += own_bytes(callee);
  }

  Body& body_;
  const std::map<uint32_t, Callee>& callees_;
  size_t& budget_;
  std::vector<uint32_t> passings_;  // by variable, how many calls it serves, counting those to this function
  uint64_t added_bytes_ = 0;
};

}  // namespace

std::optional<Callee> as_callee(const Body& body) {
  size_t cost = body.registers.size() + body.variables.size() + body.inlined_calls.size();
  for (const ptx::Label& label : body.labels) cost += 1 + count_operands(label.targets);
  for (const Instruction& instruction : body.instructions) cost += 1 + count_operands(instruction.operands);
  if (cost > kCostliestCallee || !can_be_copied(body)) return std::nullopt;
  return Callee{&body, cost};
}

bool inline_calls(Body& body, const std::map<uint32_t, Callee>& callees, size_t& budget) {
  return !body.uses_module_registers && Inliner(body, callees, budget).run();
}

}  // namespace kernspect::exec
