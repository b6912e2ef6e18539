// The basic blocks of a body.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

struct BasicBlock {
  uint32_t begin = 0;  // the index of its first instruction
  uint32_t end = 0;
  std::vector<uint32_t> successors = {};  // the block that it falls through to, if any, comes last
};

struct ControlFlow {
  // The blocks are in the order of the text. The last is empty, and stands for the function's end, where
  // `ret` goes.
  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_at;  // the block of each instruction, and one more entry for the end

  // The reachable blocks. Each comes before its successors, but for a loop's way back, and a
  // loop's blocks come before all that follow the loop.
  std::vector<uint32_t> order;
  bool has_loop = false;

  uint32_t exit() const { return static_cast<uint32_t>(blocks.size() - 1); }
};

// Requires: the body has no errors.
ControlFlow find_control_flow(const Body& body);

// Returns, for each register, whether it is a temporary. That is one that only one block uses, and that the
// block sets before any use.
std::vector<bool> find_temporaries(const Body& body, const ControlFlow& flow);

// Returns how many instructions write each register. A parameter counts as written once, on entry.
std::vector<uint32_t> count_writes(const Body& body);

}  // namespace kernspect::ptx
