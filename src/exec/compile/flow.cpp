#include "exec/compile/flow.hpp"

#include <algorithm>

namespace kernspect::jit {
namespace {

using exec::Op;
using exec::Slot;
using exec::Transfer;

// Regions are made of whole blocks, so a long one is split to let a region end within it.
constexpr uint32_t kLongestBlock = 192;

bool goes_on(const Op& op) {
  return op.guard || op.transfer == Transfer::Next || op.transfer == Transfer::Barrier ||
         op.transfer == Transfer::Gate || (op.transfer == Transfer::Other && op.targets.empty());
}

// Returns true if the results of `op` leave nothing of what their rows held. Those of a call come later, and
// may be partial.
bool replaces_results(const Op& op) {
  return !op.guard && op.transfer != Transfer::Other && op.transfer != Transfer::Gate;
}

}  // namespace

bool contains(const RowSet& rows, uint32_t row) {
  return std::ranges::binary_search(rows, row);
}

Flow::Flow(const exec::Program& program) : program_(program), is_fixed_(program.rows), widths_(program.rows) {
  find_fixed_rows();
  split_into_blocks();
  link_blocks();
  find_live_rows();
}

void Flow::find_fixed_rows() {
  const auto note_width = [this](Slot slot) { widths_[slot.row] = slot.width; };
  for (const Op& op : program_.ops) {
    for_each_source(op, note_width);
    std::ranges::for_each(op.out, note_width);
  }
  const auto fix = [this](Slot slot) { is_fixed_[slot.row] = true; };
  for (const auto& [slot, value] : program_.constants) fix(slot);
  for (const exec::SpecialSlot& special : program_.specials) fix(special.slot);
  for (const Op& op : program_.prologue) std::ranges::for_each(op.out, fix);
  for (const Op& op : program_.index_ops) std::ranges::for_each(op.out, fix);
  fix(program_.frame);
  fix(program_.stack_top);
}

void Flow::split_into_blocks() {
  const std::vector<Op>& ops = program_.ops;
  std::vector<bool> starts_block(ops.size() + 1);
  for (const auto& [index, routine] : program_.routines) starts_block[routine.entry] = true;
  for (uint32_t at = 0; at < ops.size(); ++at) {
    for (const uint32_t target : ops[at].targets) starts_block[target] = true;
    if (!is_within_regions(ops[at])) starts_block[at] = true;
    if (ops[at].transfer != Transfer::Next) starts_block[at + 1] = true;
  }
  for (uint32_t at = 0; at < ops.size(); ++at) {
    if (starts_block[at] || at == 0 || blocks_.back().ops.size() == kLongestBlock)
      blocks_.push_back({{at, at}});
    ++blocks_.back().ops.end;
    block_at_.push_back(static_cast<uint32_t>(blocks_.size() - 1));
  }
}

void Flow::link_blocks() {
  std::map<uint32_t, uint32_t> loop_ends;  // by head
  for (uint32_t index = 0; index < blocks_.size(); ++index) {
    Block& block = blocks_[index];
    const Op& last = program_.ops[block.ops.end - 1];
    for (const uint32_t target : last.targets) {
      block.successors.push_back(block_at_[target]);
      if (target < block.ops.end) loop_ends[target] = block.ops.end;
    }
    if (goes_on(last) && index + 1 < blocks_.size()) block.successors.push_back(index + 1);
    for (const uint32_t successor : block.successors) blocks_[successor].predecessors.push_back(index);
  }
  for (const auto& [head, end] : loop_ends) loops_.push_back({head, end});
}

// Each row is followed backwards from its uses on its own, so the work grows only with the answer.
void Flow::find_live_rows() {
  constexpr uint32_t kNone = UINT32_MAX;
  std::vector<std::vector<uint32_t>> readers(program_.rows);  // blocks that read it before they set it
  std::vector<std::vector<uint32_t>> setters(program_.rows);
  for (uint32_t at = 0; at < program_.ops.size(); ++at) {
    const Op& op = program_.ops[at];
    const uint32_t block = block_at_[at];
    for_each_source(op, [&](Slot slot) {
      const bool is_set = !setters[slot.row].empty() && setters[slot.row].back() == block;
      if (!is_set && !is_fixed_[slot.row]) readers[slot.row].push_back(block);
    });
    if (!replaces_results(op)) continue;
    for (const Slot slot : op.out) setters[slot.row].push_back(block);
  }
  std::vector<uint32_t> last_set(blocks_.size(), kNone);
  for (uint32_t row = 0; row < program_.rows; ++row) {
    for (const uint32_t block : setters[row]) last_set[block] = row;
    for (std::vector<uint32_t>& pending = readers[row]; !pending.empty();) {
      Block& block = blocks_[pending.back()];
      pending.pop_back();
      if (!block.live.empty() && block.live.back() == row) continue;
      block.live.push_back(row);
      for (const uint32_t before : block.predecessors) {
        if (last_set[before] != row) pending.push_back(before);
      }
    }
  }
}

void Flow::step_back(const Op& op, RowSet& live) const {
  if (replaces_results(op)) {
    for (const Slot slot : op.out) std::erase(live, slot.row);
  }
  for_each_source(op, [&](Slot slot) {
    const auto place = std::ranges::lower_bound(live, slot.row);
    if (!is_fixed_[slot.row] && (place == live.end() || *place != slot.row)) live.insert(place, slot.row);
  });
}

RowSet Flow::live_after(uint32_t op) const {
  const Block& block = block_of(op);
  RowSet live;
  for (const uint32_t successor : block.successors) {
    RowSet united;
    std::ranges::set_union(live, blocks_[successor].live, std::back_inserter(united));
    live = std::move(united);
  }
  for (uint32_t at = block.ops.end - 1; at > op; --at) step_back(program_.ops[at], live);
  return live;
}

RowSet Flow::live_before(uint32_t op) const {
  if (op == block_of(op).ops.first) return block_of(op).live;
  RowSet live = live_after(op);
  step_back(program_.ops[op], live);
  return live;
}

}  // namespace kernspect::jit
