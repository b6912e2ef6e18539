// The basic blocks of a body.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

struct BasicBlock {
  uint32_t begin = 0;  // instruction indices
  uint32_t end = 0;
  std::vector<uint32_t> successors = {};  // where it falls through to comes last
};

struct ControlFlow {
  // In text order. The last is empty, and stands for the function's end, where `ret` goes.
  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_at;  // by instruction index, up to and including the end

  // The reachable blocks. Each comes before its successors, but for a loop's way back, and a
  // loop's blocks come before all that follow the loop.
  std::vector<uint32_t> order;
  bool has_loop = false;

  uint32_t exit() const { return static_cast<uint32_t>(blocks.size() - 1); }
};

// Requires: the body has no errors.
ControlFlow find_control_flow(const Body& body);

// Whether each register is a temporary: used in one block only, and set there before any use.
std::vector<bool> find_temporaries(const Body& body, const ControlFlow& flow);

// How many instructions write each register. A parameter counts as written once on entry.
std::vector<uint32_t> count_writes(const Body& body);

}  // namespace kernspect::ptx
