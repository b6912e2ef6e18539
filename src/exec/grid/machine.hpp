// Runs one block at a time, in whichever tier each piece of it is best run. Nothing is kept on the host's
// stack, so it can pause between any two rounds of the block's scheduler, and be resumed by another thread.
#pragma once

#include "exec/compile/runner.hpp"
#include "exec/grid/executable.hpp"
#include "exec/grid/seeded_order.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

// Why a block has stopped running.
enum class Pause : uint8_t {
  Finished,
  Polling,    // It seems to wait for memory that someone else must change.
  Cancelled,  // The launch is stopping.
};

// What a block would do if it were left to run alone.
enum class Outlook : uint8_t {
  Unknown,
  NeedsOthers,  // It goes round in a circle until global memory changes.
  Stuck,        // It goes round in a circle whatever others do.
};

class Machine {
 public:
  // `compiled` is null to interpret everything.
  Machine(Launch& launch, const Actions& actions, jit::CompiledKernel* compiled)
      : block_(launch, actions), jit_(block_, compiled) {}

  void start_block(uint64_t number);

  // Runs the block on from where it paused. Throws KernelError for a fault, as the next one does.
  Pause resume();

  // Runs the block for two more rounds, and watches all that it does. It goes round in a circle if it changes
  // no memory, and the second round ends with every lane and register as it began.
  Outlook audit();

  const Block& block() const { return block_; }

 private:
  std::optional<Pause> run_round();
  std::optional<Pause> run_observed_round();
  bool take_turn(uint32_t operations);
  bool release_waits();
  void step();
  bool should_give_way();
  bool may_go_on();

  Block block_;
  jit::Runner jit_;
  std::unique_ptr<WarpTurns> warp_turns_;  // null unless the launch has a seed
  uint32_t turns_ = 0;
  Scheduler::Round last_round_;
  uint32_t polling_rounds_ = 0;  // since the block last paused
};

}  // namespace kernspect::exec
