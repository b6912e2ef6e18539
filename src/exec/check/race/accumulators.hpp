// Finds a use of the registers that a `wgmma` is still summing in.
//
// Until `wgmma.wait_group`, only another `wgmma` may have them, and only as its own sums. But PTX has virtual
// registers, which compilers copy freely, as at the head of a loop. Those copies cost nothing on a GPU, so a
// `mov` or a `selp` only passes the state on, and any other instruction that writes a register starts a new
// value.
#pragma once

#include "exec/check/order/completions.hpp"

namespace kernspect::exec {

class Accumulators {
 public:
  Accumulators(LaunchState& state, const Block& block, const Completions& completions)
      : state_(state), block_(block), completions_(completions) {}

  void start_block();
  // Notes a `wgmma` of the warpgroup that starts with `first_warp`.
  void issue(const Op& op, uint32_t first_warp, Time time);
  // Looks for such a use. It is called before every operation.
  void check(const Op& op, const Mask& lanes) {
    if (!sums_.empty()) check_warps(op, lanes);
  }

 private:
  struct Sum {
    Time time = 0;
    const Op* product = nullptr;
  };

  Sum& sum_in(Slot slot, uint32_t warp) { return sums_[size_t{slot.row} * block_.warps + warp]; }
  void check_warps(const Op& op, const Mask& lanes);
  void check_warp(const Op& op, uint32_t lane);

  LaunchState& state_;
  const Block& block_;
  const Completions& completions_;
  std::vector<Sum> sums_;  // by row and warp, and empty until the first product
  std::array<Time, kMostWarps> last_issued_ = {};
};

}  // namespace kernspect::exec
