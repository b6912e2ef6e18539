// The threads of a one-lane build: how they start and end, and the calls by which they wait.
#include "hip/device/fibers.hpp"

namespace kernspect::hip {
namespace {

Thread& this_thread() {
  return reinterpret_cast<Thread&>(current_thread());
}

Block& block_of(const Thread& thread) {
  return *reinterpret_cast<Block*>(thread.context.block);
}

Warp& warp_of(const Thread& thread) {
  return block_of(thread).warps[thread.context.number / kWarpSize];
}

uint32_t bit_of(const Thread& thread) {
  return 1U << thread.context.number % kWarpSize;
}

// Lanes that are inside a call come before those that are not, and they have less stack left. Within a
// function, the pass has numbered the calls in the order in which a warp reaches them. This must be inlined,
// so that the frame's address is the stack pointer of the kernel's own code.
__attribute__((always_inline)) inline Place place_of(const Thread& thread, uint32_t order) {
  const uintptr_t room = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - thread.context.stack_limit;
  return Place{room} << 32 | order;
}

void hand_over(Block& block, uintptr_t* saved) {
  if (block.lanes_to_run == 0) return __kernspect_switch(saved, block.scheduler);
  const Thread& next = block.lanes[__builtin_ctz(block.lanes_to_run)];
  block.lanes_to_run &= block.lanes_to_run - 1;
  next.context.worker->report->thread = next.context.number;
  __kernspect_switch(saved, next.registers);
}

void wait_at(Thread& thread, Place place, Wait wait) {
  thread.place = place;
  thread.wait = wait;
  hand_over(block_of(thread), &thread.registers);
}

void park_at(Thread& thread, Place place, uint32_t& count) {
  ++count;
  warp_of(thread).parked |= bit_of(thread);
  wait_at(thread, place, Wait::Step);
}

void run_thread() {
  const auto entry = *code_of<void (*)(const char*)>(current_build());
  entry(reinterpret_cast<const char*>(current_launch().arguments));
  Thread& thread = this_thread();
  warp_of(thread).alive &= ~bit_of(thread);
  --block_of(thread).alive;
  hand_over(block_of(thread), &thread.registers);
}

}  // namespace

void begin_block(Block& block, uint32_t slot, const Index& index) {
  WorkerContext& worker = current_worker();
  const LaunchBlock& launch = *worker.launch;
  set_up_block(block.context, slot);
  block.context.index = index;
  block.threads = reinterpret_cast<Thread*>(reinterpret_cast<char*>(&block) + kBlockRecordBytes);
  block.alive = launch.thread_count;
  block.at_barrier = block.at_grid_barrier = block.agreeing = block.polls = 0;
  block.warp_count = (block.alive + kWarpSize - 1) / kWarpSize;
  for (uint32_t warp = 0; warp < block.warp_count; ++warp) block.warps[warp] = {.alive = ~0U, .parked = 0};
  block.warps[block.warp_count - 1].alive >>= block.warp_count * kWarpSize - block.alive;

  const auto* indices = reinterpret_cast<const Index*>(launch.indices);
  auto stack = reinterpret_cast<uintptr_t>(block_area(slot) + launch.stacks_offset);
  for (uint32_t number = 0; number < block.alive; ++number, stack += launch.thread_bytes) {
    Thread& thread = block.threads[number];
    thread.context = {stack + kStackMargin, &worker, &block.context, &indices[number], number};
    thread.registers = new_fiber(stack + launch.stack_size, thread.context, run_thread);
    thread.place = 0;
    thread.wait = Wait::Step;
  }
}

void run_lanes(Block& block, Thread* lanes, uint32_t chosen) {
  block.lanes = lanes;
  block.lanes_to_run = chosen;
  hand_over(block, &block.scheduler);
}

extern "C" void __kernspect_step(uint32_t order) {
  Thread& thread = this_thread();
  const Place place = place_of(thread, order);
  if (place >= block_of(thread).free_until) wait_at(thread, place, Wait::Step);
}

extern "C" void __kernspect_poll(bool is_repeated, uint32_t order) {
  Thread& thread = this_thread();
  wait_at(thread, place_of(thread, order), is_repeated ? Wait::RepeatedPoll : Wait::Poll);
}

extern "C" void __kernspect_barrier(uint32_t order) {
  Thread& thread = this_thread();
  park_at(thread, place_of(thread, order), block_of(thread).at_barrier);
}

extern "C" uint32_t __kernspect_count(bool agrees, uint32_t order) {
  Thread& thread = this_thread();
  Block& block = block_of(thread);
  block.agreeing += agrees ? 1 : 0;
  park_at(thread, place_of(thread, order), block.at_barrier);
  return block.agreed;
}

extern "C" void __kernspect_grid_barrier(uint32_t order) {
  Thread& thread = this_thread();
  park_at(thread, place_of(thread, order), block_of(thread).at_grid_barrier);
}

extern "C" uint64_t __kernspect_warp(WarpOperation operation, uint64_t mask, uint64_t value,
                                     uint32_t source_lane, uint32_t order) {
  Thread& thread = this_thread();
  if (mask != kernspect_detail::kLanesThatArrive && (mask & bit_of(thread)) == 0) fail(Status::LaneNotInMask);
  thread.request = {.mask = mask, .value = value, .result = 0, .operation = operation, .source = source_lane};
  wait_at(thread, place_of(thread, order), Wait::Exchange);
  return thread.request.result;
}

}  // namespace kernspect::hip
