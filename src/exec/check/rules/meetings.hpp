// The rules for who may come to a barrier or a warp's collective, and how.
#pragma once

#include "exec/check/launch_state.hpp"

namespace kernspect::exec {

// Returns the lanes that `lane` names as taking part with it. A form with no mask takes those that are
// `present`.
uint32_t mask_of(const Block& block, const Op& op, uint32_t lane, uint32_t present);

// Reports each lane of `party` that is not in its own mask.
void check_masks(LaunchState& state, const Block& block, uint32_t warp, const Party& party);

// An aligned barrier, as __syncthreads() is, must be reached by all lanes of a warp through one instruction.
class BarrierRules {
 public:
  BarrierRules(LaunchState& state, const Block& block) : state_(state), block_(block) {}

  void arrive(uint32_t barrier, uint32_t warp, std::span<const Party> parties);
  void pass(uint32_t barrier) { first_arrivals_[barrier] = {}; }

 private:
  LaunchState& state_;
  const Block& block_;
  std::array<std::pair<const Op*, uint32_t>, kBarriers> first_arrivals_ = {};  // each with a lane
};

}  // namespace kernspect::exec
