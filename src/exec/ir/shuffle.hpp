// Says which lane a shuffle reads from. The code for whole warps and that for partial ones both ask here, so
// they cannot disagree.
#pragma once

#include "exec/ir/program.hpp"

namespace kernspect::exec {

struct ShuffleSource {
  uint32_t lane = 0;  // the lane's own, if the one that it names is out of range
  uint32_t fits = 0;  // all ones if that is in range, and otherwise zero
};

// `b` and `c` are the instruction's operands. Masks stand in for branches, so that a loop over lanes
// vectorises.
inline ShuffleSource shuffle_source(Modifier mode, uint32_t lane, uint32_t b, uint32_t c) {
  const auto own = static_cast<int32_t>(lane);
  const auto step = static_cast<int32_t>(b & 31);
  const auto segment = static_cast<int32_t>(c >> 8 & 31);
  const int32_t bound = (own & segment) | (static_cast<int32_t>(c & 31) & ~segment);
  int32_t source = (own & segment) | (step & ~segment);
  if (mode == Modifier::Up) source = own - step;
  if (mode == Modifier::Down) source = own + step;
  if (mode == Modifier::Bfly) source = own ^ step;
  const uint32_t fits = (mode == Modifier::Up ? source >= bound : source <= bound) ? kWholeWarp : 0;
  return {(static_cast<uint32_t>(source) & fits) | (lane & ~fits), fits};
}

}  // namespace kernspect::exec
