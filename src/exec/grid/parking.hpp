// Lets blocks wait for each other on a host that has fewer threads than the GPU has blocks.
//
// A worker stays with a block until it finishes, or polls in vain. It then parks that block here, and starts
// the lowest one that has not started, as long as the GPU could hold one more. If none can start, it takes up
// the block that has been parked longest. So all blocks of a `grid.sync()` arrive, however few the workers
// are.
//
// Now and then all workers pause, and each parked block is audited. There is a deadlock if one goes round in
// a circle that touches only its own memory. There is one too if all go round in circles, none can start, and
// the caller has promised that nothing else will change the memory that they read.
//
// The blocks of a cluster start and pause together, so in a launch with clusters all of this counts those.
#pragma once

#include <condition_variable>
#include <deque>

#include "exec/grid/crew.hpp"

namespace kernspect::exec {

using CrewPtr = std::unique_ptr<Crew>;

// Blocks from `first` up to `end`.
struct BlockRange {
  uint64_t first = 0;
  uint64_t end = 0;

  bool empty() const { return first >= end; }
};

// Safe to share between threads.
class Parking {
 public:
  explicit Parking(Launch& launch);

  uint64_t most_resident() const { return most_resident_; }

  // What a worker does next: resume a block, or else start some. With neither, it may leave.
  struct Job {
    CrewPtr parked = nullptr;
    BlockRange unstarted = {};
  };

  // Returns the first job of a worker. Up to `batch` blocks are handed out at once, until some block has had
  // to be parked.
  Job first_job(uint64_t batch);

  // Returns the next job of a worker that has finished its last.
  Job next_job(uint64_t batch);

  // Parks a polling block, takes back the `rest` of its worker's batch, and returns that worker's next job.
  // Throws KernelError for a deadlock, or for a fault that occurs during an audit.
  Job park(CrewPtr crew, BlockRange rest);

  // Takes a block that has not started off the grid, so that it never does. Returns nothing if all have
  // started.
  // Requires: the caller is not being audited.
  std::optional<uint64_t> cancel_one();

  // Ends every wait in here. Requires: the launch is stopping.
  void wake_all();

 private:
  bool can_start() const;
  BlockRange claim(uint64_t batch);
  Job start(uint64_t batch);
  Job resume();
  void stop_running();
  void audit();
  [[noreturn]] void report_deadlock() const;

  Launch& launch_;
  const uint64_t blocks_;
  const uint64_t most_resident_;
  std::mutex mutex_;
  std::condition_variable has_changed_;
  uint64_t next_ = 0;                        // the lowest block that no worker has claimed
  std::map<uint64_t, uint64_t> given_back_;  // ranges below `next_` that are unclaimed again
  std::deque<CrewPtr> parked_;               // the one that has waited longest is first
  uint64_t running_ = 0;                     // workers that have a job
  bool has_parked_ = false;

  uint64_t turns_ = 0;            // of parked blocks, since the last audit
  uint64_t turns_for_each_ = 16;  // between audits
};

}  // namespace kernspect::exec
