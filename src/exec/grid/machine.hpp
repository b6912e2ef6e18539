// Runs one block at a time, in whichever tier each piece of it is best run. Nothing is kept on the host's
// stack, so it can pause between any two rounds of the block's scheduler, and be resumed by another thread.
#pragma once

#include "exec/compile/runner.hpp"
#include "exec/grid/executable.hpp"
#include "exec/grid/seeded_order.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

// How a round has ended.
enum class RoundEnd : uint8_t {
  Finished,
  Cancelled,  // The launch is stopping.
  Paused,     // Every group waits or has yielded.
  Blocked,    // Every group was waiting already, and none could go on.
};

class Machine {
 public:
  // If `compiled` is null, everything is interpreted.
  Machine(Launch& launch, const Actions& actions, Cluster& cluster, jit::CompiledKernel* compiled)
      : block_(launch, actions, cluster), jit_(block_, compiled) {}

  void start_block(uint64_t number);

  // Runs the block until every group has finished, waits or has yielded. Throws KernelError for a fault.
  RoundEnd run_round();

  // Requires: the last round was Blocked.
  KernelError report_deadlock();

  Block& block() { return block_; }
  const Block& block() const { return block_; }

 private:
  RoundEnd run_observed_round();
  RoundEnd end_round(bool has_run);
  bool take_turn(uint32_t operations);
  void step();
  bool may_go_on();

  Block block_;
  jit::Runner jit_;
  std::unique_ptr<WarpTurns> warp_turns_;  // null unless the launch has a seed
  uint32_t turns_ = 0;
};

}  // namespace kernspect::exec
