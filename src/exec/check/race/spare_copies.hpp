// Triton gives a tensor that is smaller than its block to several threads at once. All of them load an
// element, and only one stores it. So a correct update in place,
//
//   tl.store(x + i, tl.load(x + i) + 1)
//
// has spare copies of the load that race with the store, though nothing ever comes of their values. The race
// is a bug only if the reader does use its copy, as when it stores something else that depends on it.
//
// That is not known when the race is met. So such a race is held back until its block ends. It is then
// reported if the reader has run a store that the load's value leads to, or if that value leads to a
// branch or a call.
#pragma once

#include "exec/check/launch_state.hpp"

namespace kernspect::exec {

class SpareCopies {
 public:
  explicit SpareCopies(LaunchState& state) : state_(state) {}

  void note_write(const Batch& batch) {
    writers_[state_.sites[batch.site].op->source].warps[batch.warp] |= batch.lanes;
  }

  // The lanes of one warp whose copies are in question.
  struct Readers {
    uint32_t warp = 0;
    uint32_t lanes = 0;
  };

  // `make` gives the finding. It is called once for each pair of operations and warp.
  void hold(const Op& load, const Op& store, Readers readers, uint32_t rank,
            const std::function<Finding()>& make);

  void finish_block();

 private:
  // All that the value of one load leads to.
  struct Uses {
    std::vector<const Instruction*> instructions;
    bool has_control = false;
    bool has_exchange = false;  // among the lanes of a warp
  };

  struct Held {
    Finding finding;
    uint32_t rank = 0;
    uint64_t count = 0;
    uint32_t lanes = 0;
  };

  const Uses& uses_of(const Instruction& load);
  bool is_used(const Instruction& load, Readers readers);

  LaunchState& state_;
  std::map<const Instruction*, Uses> uses_;
  std::map<const Instruction*, Mask> writers_;  // the lanes of this block that have run each store
  std::map<std::tuple<const Op*, const Op*, uint32_t>, Held> held_;
};

}  // namespace kernspect::exec
