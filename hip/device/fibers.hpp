// The records of a one-lane build's threads. Each thread is a fiber: it has a stack of its own, and runs
// until it calls the runtime to wait.
#pragma once

#include "hip/device/worker.hpp"

namespace kernspect::hip {

using kernspect_detail::kWarpSize;
using kernspect_detail::WarpOperation;

enum class Wait : uint8_t {
  Step,
  Poll,          // The thread is at the end of a loop that waits on memory.
  RepeatedPoll,  // It is there, and it saw the same as in its last pass.
  Exchange,      // It is at a shuffle or a vote, which has not been answered yet.
};

// Where a thread waits. A lower place comes earlier in the program.
using Place = uint64_t;

struct Request {
  uint64_t mask;
  uint64_t value;
  uint64_t result;
  WarpOperation operation;
  uint32_t source;
};

struct Thread {
  ThreadContext context;
  uintptr_t registers;
  Place place;
  Request request;
  Wait wait;
};

// Each member has a bit for each lane.
struct Warp {
  uint32_t alive;
  uint32_t parked;  // These lanes are at a barrier.
};

struct Block {
  BlockContext context;
  Thread* threads;
  uint32_t warp_count;
  uint32_t alive;
  uint32_t at_barrier;
  uint32_t at_grid_barrier;
  uint32_t agreeing;
  uint32_t agreed;  // What `agreeing` came to when the last barrier opened.
  uint32_t polls;

  // The lanes of a group hand over to each other, and the last one returns to the scheduler.
  Thread* lanes;
  uint32_t lanes_to_run;
  uintptr_t scheduler;

  // A thread that runs alone need not stop at a step before this place, since it would be chosen again.
  Place free_until;
  Warp warps[kMostThreads / kWarpSize];
};

static_assert(sizeof(Block) <= kBlockRecordBytes && sizeof(Thread) <= kThreadRecordBytes);

// What came of giving a warp or a block its turn. The greatest of its parts' results is that of the whole.
enum class Turn : uint8_t {
  Idle,   // Nothing could run.
  Stuck,  // Only loops that wait on memory ran, and they saw nothing new.
  Moved,
};

// In fibers.cpp.
void begin_block(Block& block, uint32_t slot, const Index& index);
void run_lanes(Block& block, Thread* lanes, uint32_t chosen);

// In lockstep.cpp. Unless `keeps_in_step`, lanes that are stuck do not hold back the rest of their warp.
Turn run_warp(Block& block, uint32_t warp, bool keeps_in_step);

// In exchange.cpp. Answers those of `arrived` whose partners are all among `waiting`, and returns the rest.
uint32_t answer_exchanges(Thread* lanes, uint32_t arrived, uint32_t alive, uint32_t waiting);

// Calls `visit` with the number of each lane in `lanes`, lowest first.
template <class Visit>
void for_each_lane(uint32_t lanes, Visit visit) {
  for (uint32_t lane = 0; lanes != 0; ++lane, lanes >>= 1) {
    if ((lanes & 1) != 0) visit(lane);
  }
}

}  // namespace kernspect::hip
