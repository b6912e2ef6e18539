// The machines that run one cluster, with one for each of its blocks. They take turns, a round at a time, on
// one worker. In a launch without clusters a crew has one machine.
#pragma once

#include "exec/grid/machine.hpp"

namespace kernspect::exec {

// Why a crew has stopped running.
enum class Pause : uint8_t {
  Finished,
  Polling,    // It seems to wait for memory that someone else must change.
  Cancelled,  // The launch is stopping.
};

// What a crew would do if it were left to run alone.
enum class Outlook : uint8_t {
  Unknown,
  NeedsOthers,  // It goes round in a circle until global memory changes.
  Stuck,        // It goes round in a circle whatever others do.
};

class Crew {
 public:
  // If `compiled` is null, everything is interpreted.
  Crew(Launch& launch, const Actions& actions, jit::CompiledKernel* compiled);

  // Starts the cluster with that number. Clusters are numbered as blocks are, with x changing fastest.
  void start(uint64_t number);
  uint64_t number() const { return number_; }

  // Runs the cluster on from where it paused. Throws KernelError for a fault.
  Pause resume();

  // Runs the cluster for two more rounds, and watches all that it does. It goes round in a circle if it
  // changes no memory, and the second round ends with every lane and register as it began. Throws KernelError
  // for a fault.
  Outlook audit();

  // Returns a block that polled during the last audit.
  // Requires: that audit found a circle.
  const Block& polling_block() const;

  // Describes the deadlock. Requires: the last audit found a circle.
  KernelError report_stuck() const;

  uint64_t footprint() const { return machines_.size() * machines_.front()->block().footprint(); }

 private:
  std::optional<Pause> run_round();
  bool should_give_way();
  Digest digest_of_state();

  Launch& launch_;
  Cluster cluster_;
  std::vector<std::unique_ptr<Machine>> machines_;
  uint64_t number_ = 0;
  Scheduler::Round last_round_;
  uint32_t polling_rounds_ = 0;  // since it last paused
};

// Returns text such as "32 threads from (0,0,0) of block (1,0,0) on line 12".
std::string describe(const Block::Poller& poller);

}  // namespace kernspect::exec
