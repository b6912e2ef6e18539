// The table through which a block reaches the interpreter. It has an entry for each operation of a program.
#pragma once

#include <functional>

#include "exec/ir/program.hpp"

namespace kernspect::exec {

class Block;

// Does an operation for the block's active lanes.
using Handler = std::function<void(const Op&, Block&)>;

// What each lane of a warp shows to the others at a collective.
using WarpValues = std::array<uint64_t, kWarpSize>;

// Writes a collective's results for `lanes`. `present` also has those that meet them from other operations.
using Finish = std::function<void(const Op&, Block&, uint32_t warp, uint32_t lanes, uint32_t present,
                                  const WarpValues&)>;

// Does a gate's operation for those of `lanes` that need not wait any longer, and returns them. It is asked
// when lanes arrive, and then again for all that wait there, whenever nothing else in the block can run.
using Pass = std::function<Mask(const Op&, Block&, const Mask& lanes)>;

struct Action {
  Handler run = {};
  Finish finish = {};  // only for a collective
  Pass pass = {};      // only for a gate
  uint8_t work = 20;   // what interpreting it costs for each warp; 1 with vector instructions
};

// Each list has one entry for each operation in the Program's list of the same name.
struct Actions {
  std::vector<Action> ops;
  std::vector<Action> prologue;
  std::vector<Action> index_ops;
};

}  // namespace kernspect::exec
