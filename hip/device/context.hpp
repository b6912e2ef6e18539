// Several blocks run at once, so a kernel's indices and its shared memory cannot be global variables. The
// register `tp` points at a ThreadContext instead, and the passes make the kernel find them through that.
#pragma once

#include <stddef.h>

#include "hip/device/protocol.hpp"

namespace kernspect::hip {

struct WorkerContext;

struct BlockContext {
  Index index;
  Index size;
  Index grid_size;
  char* shared;
  char* dynamic_shared;
  bool takes_further_steps;
};

struct ThreadContext {
  uintptr_t stack_limit;  // start.S reads this.
  WorkerContext* worker;
  BlockContext* block;
  const Index* index;
  uint32_t number;  // The thread's position in its block.
};

// What a thread of a lanes build offers to a shuffle or a vote.
struct Offer {
  uint64_t value;
  uint32_t round;  // Threads that made their offers in the same round take part in the same operation.
};

using Segment = void (*)();

// In a lanes build, `tp` points at this in every lane, and the thread is an argument of the segment.
struct LaneContext {
  ThreadContext thread;
  Segment segment;  // start.S reads this and the next.
  uintptr_t* call_records;

  const char* arguments;
  const Index* indices;
  uint32_t first_thread;
  uint32_t end_thread;
  uint32_t lane_count;
  uint32_t* states;
  Offer* offers;
  char* saved_values;
  char* private_memory;

  uint32_t state;                 // The threads in this state run now.
  uint32_t phase;                 // This flips between 0 and kAfterBarrier at each barrier.
  uint32_t round;                 // This counts the segments that have run.
  uint32_t earliest[kMostLanes];  // The earliest state among each lane's threads.
  uint32_t agreeing[kMostLanes];  // Each lane's part of the sum of __syncthreads_count.
};

// This follows the Worker in a worker's area, and start.S points `tp` at it.
struct WorkerContext {
  LaneContext own;  // A one-lane build uses only `own.thread`.
  LaunchBlock* launch;
  Worker* report;
  char* local_memory;
  uintptr_t host_registers;    // Where __kernspect_run waits.
  uintptr_t paused_registers;  // Where the launch goes on after its output has been taken.
  bool holds_lock;
  bool is_on_vortex;
  uintptr_t call_records[kMostLanes][4];
};

inline constexpr uint32_t kWorkerContextOffset = 64;

// start.S has these numbers too.
static_assert(sizeof(Worker) <= kWorkerContextOffset);
static_assert(kWorkerContextOffset + sizeof(WorkerContext) <= kWorkerRecordBytes);
static_assert(offsetof(LaneContext, segment) == 5 * sizeof(void*));
static_assert(offsetof(LaunchBlock, lane_mask) == 24 && kLaneStackBytes == 8256);

inline ThreadContext& current_thread() {
  return *static_cast<ThreadContext*>(__builtin_thread_pointer());
}

}  // namespace kernspect::hip
