// The basic blocks of a program, its loops, and the rows that are live where each block starts.
#pragma once

#include "exec/ir/program.hpp"

namespace kernspect::jit {

// Rows, in ascending order.
using RowSet = std::vector<uint32_t>;

bool contains(const RowSet& rows, uint32_t row);

// Operations from `first` up to `end`.
struct Span {
  uint32_t first = 0;
  uint32_t end = 0;

  uint32_t size() const { return end - first; }
  bool holds(uint32_t op) const { return op >= first && op < end; }
};

// Returns true if compiled code can do `op`, or have the interpreter do it. Any other operation is a block of
// its own, and ends a region.
inline bool is_within_regions(const exec::Op& op) {
  using enum exec::Transfer;
  return op.transfer == Next || op.transfer == Jump || op.ends_launch() || (op.transfer == Exit && op.guard);
}

class Flow {
 public:
  struct Block {
    Span ops;
    std::vector<uint32_t> successors = {};  // blocks; a call leads to what follows it
    std::vector<uint32_t> predecessors = {};
    RowSet live = {};
  };

  explicit Flow(const exec::Program& program);

  const std::vector<Block>& blocks() const { return blocks_; }
  const Block& block_of(uint32_t op) const { return blocks_[block_at_[op]]; }

  // Each loop runs from its head to its last jump back. They are in the order of their heads.
  const std::vector<Span>& loops() const { return loops_; }

  // These return the rows whose values may still be read, just before operation `op` or just after it. Fixed
  // rows are left out.
  RowSet live_before(uint32_t op) const;
  RowSet live_after(uint32_t op) const;

  // Returns true if no region writes the row. It is then a constant, an index or an invariant, or says where
  // the stack is.
  bool is_fixed(uint32_t row) const { return is_fixed_[row]; }

  exec::Slot slot_of(uint32_t row) const { return {row, widths_[row]}; }

 private:
  void find_fixed_rows();
  void split_into_blocks();
  void link_blocks();
  void find_live_rows();
  void step_back(const exec::Op& op, RowSet& live) const;

  const exec::Program& program_;
  std::vector<Block> blocks_;
  std::vector<uint32_t> block_at_;  // by operation
  std::vector<Span> loops_;
  std::vector<bool> is_fixed_;
  std::vector<exec::Width> widths_;
};

}  // namespace kernspect::jit
