// Runs the blocks of a lanes build.
//
// Such a build is cut into segments at its barriers and steps, and they are numbered in the order in which a
// warp would reach them. A segment is a function for all lanes at once. It goes through the block, a group of
// lanes at a time, runs each thread whose state names it, and records the state at which the thread stops.
//
// This scheduler runs on one lane, and always chooses the earliest state in the block. So the whole block
// moves in step, and with it every warp of 32, however few lanes the hardware has. A thread at a barrier has
// kAfterBarrier in its state, which makes it later than any that has not arrived. Opening the barrier flips
// the meaning of that bit, so the states need not be rewritten.
#include "hip/device/worker.hpp"

extern "C" void __kernspect_on_all_lanes();

namespace kernspect::hip {
namespace {

void set_up_lanes(LaneContext& context) {
  WorkerContext& worker = current_worker();
  const LaunchBlock& launch = *worker.launch;
  const BuildFacts& build = current_build();
  const uint32_t threads = padded_thread_count(launch.thread_count);
  char* area = block_area(0);
  context.call_records = worker.call_records[0];
  context.arguments = reinterpret_cast<const char*>(launch.arguments);
  context.indices = reinterpret_cast<const Index*>(launch.indices);
  context.first_thread = worker.report->first_thread;
  context.end_thread = worker.report->end_thread;
  context.lane_count = launch.lane_count;
  context.offers = reinterpret_cast<Offer*>(area + launch.records_offset);
  context.states = reinterpret_cast<uint32_t*>(context.offers + threads);
  context.saved_values = area + launch.stacks_offset;
  context.private_memory = context.saved_values + threads * build.saved_bytes;
  context.round = 0;
  for (uint32_t lane = 0; lane < launch.lane_count; ++lane) context.agreeing[lane] = 0;
  if ((build.traits & kExchangesValues) == 0) return;
  for (uint32_t thread = 0; thread < threads; ++thread) context.offers[thread].round = 0;
}

uint32_t earliest_state(const LaneContext& context) {
  uint32_t earliest = context.earliest[0];
  for (uint32_t lane = 1; lane < context.lane_count; ++lane) {
    if (context.earliest[lane] < earliest) earliest = context.earliest[lane];
  }
  return earliest;
}

void run_block(LaneContext& context, const BuildFacts& build) {
  context.phase = 0;
  for (uint32_t segment = 0;;) {
    context.segment = code_of<Segment>(build)[segment];
    ++context.round;
    __kernspect_on_all_lanes();
    if (build.segment_count == 1) return;
    const uint32_t earliest = earliest_state(context);
    if (earliest >= 2 * kAfterBarrier) return;
    context.state = earliest ^ context.phase;
    context.phase ^= earliest & kAfterBarrier;
    segment = earliest & ~kAfterBarrier;
  }
}

}  // namespace

void run_segments() {
  WorkerContext& worker = current_worker();
  BlockContext block;
  set_up_block(block, 0);
  worker.own.thread.block = &block;
  set_up_lanes(worker.own);
  do {
    block.index = worker.report->block;
    run_block(worker.own, current_build());
  } while (advance_block(worker.report->block));
}

}  // namespace kernspect::hip
