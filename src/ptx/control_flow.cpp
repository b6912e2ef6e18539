#include "ptx/control_flow.hpp"

#include <algorithm>
#include <cassert>

namespace kernspect::ptx {
namespace {

// Returns the indices of the instructions that `instruction` may jump to. An unknown instruction may jump to
// any label that it names.
std::vector<uint32_t> jump_targets(const Body& body, const Instruction& instruction) {
  std::vector<uint32_t> targets;
  if (instruction.opcode == Opcode::Ret) targets.push_back(static_cast<uint32_t>(body.instructions.size()));
  for (const Operand& operand : instruction.operands) {
    if (!operand.is(OperandKind::Label)) continue;
    const Label& label = body.labels[operand.id];
    if (label.kind == Label::Kind::Code) targets.push_back(label.instruction);
    if (label.kind != Label::Kind::BranchTargets) continue;
    for (const Operand& target : label.targets) targets.push_back(body.labels[target.id].instruction);
  }
  return targets;
}

void split_into_blocks(const Body& body, ControlFlow& flow) {
  const auto count = static_cast<uint32_t>(body.instructions.size());
  std::vector<bool> starts_block(count + 1);
  starts_block[0] = starts_block[count] = true;
  for (uint32_t i = 0; i < count; ++i) {
    const std::vector<uint32_t> targets = jump_targets(body, body.instructions[i]);
    for (const uint32_t target : targets) starts_block[target] = true;
    if (!targets.empty() || body.instructions[i].info().effect == Effect::Control) starts_block[i + 1] = true;
  }
  for (uint32_t i = 0; i <= count; ++i) {
    if (starts_block[i]) flow.blocks.push_back({.begin = i});
    flow.blocks.back().end = std::min(i + 1, count);
    flow.block_at.push_back(flow.exit());
  }
}

void link_blocks(const Body& body, ControlFlow& flow) {
  for (uint32_t index = 0; index < flow.exit(); ++index) {
    BasicBlock& block = flow.blocks[index];
    const Instruction& last = body.instructions[block.end - 1];
    for (const uint32_t target : jump_targets(body, last)) block.successors.push_back(flow.block_at[target]);
    if (last.guard || last.info().effect != Effect::Control) block.successors.push_back(index + 1);
  }
}

// Orders blocks by nested strongly connected components, after Bourdoncle: the components of a
// region go in topological order, and each loop, without its head, is a region of its own.
class BlockOrderer {
 public:
  explicit BlockOrderer(ControlFlow& flow)
      : flow_(flow), number_(flow.blocks.size()), lowest_(flow.blocks.size()) {}

  void order() {
    constexpr size_t kDeepestLoop = 64;  // any deeper keep their search order, to bound the work
    std::vector<std::pair<std::vector<uint32_t>, size_t>> pending;
    for (std::vector<uint32_t>& component : find_components({0}))
      pending.emplace_back(std::move(component), 0);
    while (!pending.empty()) {
      const auto [component, depth] = std::move(pending.back());
      pending.pop_back();
      const std::vector<uint32_t>& successors = flow_.blocks[component.front()].successors;
      flow_.has_loop |= component.size() > 1 || std::ranges::count(successors, component.front()) > 0;
      const size_t placed = depth < kDeepestLoop ? 1 : component.size();
      flow_.order.insert(flow_.order.end(), component.begin(),
                         component.begin() + static_cast<ptrdiff_t>(placed));
      if (placed == component.size()) continue;
      for (size_t i = 1; i < component.size(); ++i) number_[component[i]] = kUnseen;
      for (std::vector<uint32_t>& inner : find_components(successors))
        pending.emplace_back(std::move(inner), depth + 1);
    }
  }

 private:
  static constexpr uint32_t kUnseen = 0;
  static constexpr uint32_t kPlaced = UINT32_MAX;

  // Finds the strongly connected components by Tarjan's algorithm, without recursion. They are returned in
  // reverse topological order, and each has its head first.
  std::vector<std::vector<uint32_t>> find_components(const std::vector<uint32_t>& roots) {
    std::vector<std::vector<uint32_t>> components;
    for (const uint32_t root : roots) {
      if (number_[root] == kUnseen) enter(root);
      while (!path_.empty()) advance(components);
    }
    return components;
  }

  void enter(uint32_t block) {
    number_[block] = lowest_[block] = ++visits_;
    path_.emplace_back(block, 0);
    open_.push_back(block);
  }

  void advance(std::vector<std::vector<uint32_t>>& components) {
    const auto [block, next] = path_.back();
    const std::vector<uint32_t>& successors = flow_.blocks[block].successors;
    if (next < successors.size()) {
      ++path_.back().second;
      if (number_[successors[next]] == kUnseen) return enter(successors[next]);
      lowest_[block] = std::min(lowest_[block], number_[successors[next]]);
      return;
    }
    path_.pop_back();
    if (!path_.empty()) lowest_[path_.back().first] = std::min(lowest_[path_.back().first], lowest_[block]);
    if (lowest_[block] != number_[block]) return;
    const auto head = std::find(open_.rbegin(), open_.rend(), block).base() - 1;
    for (const uint32_t member : components.emplace_back(head, open_.end())) number_[member] = kPlaced;
    open_.erase(head, open_.end());
  }

  ControlFlow& flow_;
  std::vector<uint32_t> number_;
  std::vector<uint32_t> lowest_;
  std::vector<std::pair<uint32_t, size_t>> path_;  // each block with its next successor
  std::vector<uint32_t> open_;
  uint32_t visits_ = 0;
};

template <class Visit>
void for_each_in(const std::vector<Operand>& operands, const Visit& visit) {
  for (const Operand& operand : operands) for_each_register(operand, visit);
}

}  // namespace

ControlFlow find_control_flow(const Body& body) {
  assert(first_error(body.diagnostics) == nullptr);
  ControlFlow flow;
  split_into_blocks(body, flow);
  link_blocks(body, flow);
  BlockOrderer(flow).order();
  return flow;
}

std::vector<bool> find_temporaries(const Body& body, const ControlFlow& flow) {
  constexpr uint32_t kNowhere = UINT32_MAX;
  std::vector<bool> is_temporary(body.registers.size(), true);
  std::vector<uint32_t> home(body.registers.size(), kNowhere);
  for (uint32_t i = 0; i < body.instructions.size(); ++i) {
    const Instruction& instruction = body.instructions[i];
    const uint32_t block = flow.block_at[i];
    for_each_read(instruction, [&](uint32_t id) {
      if (home[id] != block) is_temporary[id] = false;
    });
    for_each_written(instruction, [&](uint32_t id) {
      if (home[id] == kNowhere && !instruction.guard) home[id] = block;
      if (home[id] != block) is_temporary[id] = false;
    });
  }
  const auto keep = [&is_temporary](const Operand& operand) { is_temporary[operand.id] = false; };
  for_each_in(body.parameters, keep);
  for_each_in(body.returns, keep);
  return is_temporary;
}

std::vector<uint32_t> count_writes(const Body& body) {
  std::vector<uint32_t> writes(body.registers.size());
  for (const Instruction& instruction : body.instructions)
    for_each_written(instruction, [&writes](uint32_t id) { ++writes[id]; });
  for_each_in(body.parameters, [&writes](const Operand& operand) { ++writes[operand.id]; });
  return writes;
}

}  // namespace kernspect::ptx
