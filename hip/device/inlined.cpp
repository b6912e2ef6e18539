// Code that the passes put into kernels. It is built as LLVM bitcode, and is always inlined, so in a lanes
// build its branches are bracketed like the kernel's own.
#include "hip/device/context.hpp"
#include "kernspect/device_calls.h"

using namespace kernspect::hip;
using namespace kernspect_detail;

extern "C" {
// The pass replaces this by the argument of a segment, or by __kernspect_find_thread_number.
__attribute__((const)) uint32_t __kernspect_thread_number();
[[noreturn]] void __kernspect_fail_mask();
}

namespace {

// A segment's code for one thread, which returns the thread's new state.
using Body = uint32_t (*)(uint32_t thread);

LaneContext& lanes() {
  return reinterpret_cast<LaneContext&>(current_thread());
}

// Every divergent value in a lanes build stems from this one.
uint32_t hardware_lane() {
  uintptr_t lane = 0;
  asm("csrr %0, 0xCC0" : "=r"(lane));
  return static_cast<uint32_t>(lane);
}

template <class Visit>
void for_each_thread(uint32_t first, Visit visit) {
  const uint32_t lane = hardware_lane();
  const uint32_t end = lanes().end_thread;
  const uint32_t step = lanes().lane_count;
#pragma nounroll
  do {
    visit(first + lane, end);
    first += step;
  } while (first < end);
}

uint32_t lesser(uint32_t a, uint32_t b) {
  return a < b ? a : b;
}

}  // namespace

extern "C" {

// Whatever a function with "find" in its name reads stays the same while a thread runs. The pass tells the
// optimiser so.
const Index* __kernspect_find_thread_index() {
  return current_thread().index;
}
const Index* __kernspect_find_block_index() {
  return &current_thread().block->index;
}
const Index* __kernspect_find_block_size() {
  return &current_thread().block->size;
}
const Index* __kernspect_find_grid_size() {
  return &current_thread().block->grid_size;
}
char* __kernspect_find_shared() {
  return current_thread().block->shared;
}
char* __kernspect_find_dynamic_shared() {
  return current_thread().block->dynamic_shared;
}
uint32_t __kernspect_find_thread_number() {
  return current_thread().number;
}
uint32_t __kernspect_lane() {
  return __kernspect_thread_number() % kWarpSize;
}

void __kernspect_further_step(uint32_t order) {
  if (current_thread().block->takes_further_steps) __kernspect_step(order);
}

// The rest is for lanes builds alone.
const Index* __kernspect_lanes_find_thread_index() {
  return &lanes().indices[__kernspect_thread_number()];
}
const char* __kernspect_lanes_find_arguments() {
  return lanes().arguments;
}

// Threads that never meet can reuse the memory of the last thread on their lane.
char* __kernspect_lanes_find_private(uintptr_t bytes, bool threads_meet) {
  return lanes().private_memory + (threads_meet ? __kernspect_thread_number() : hardware_lane()) * bytes;
}

// A thread saves `bytes` in all. The result is where its first value of `size` bytes lies.
char* __kernspect_lanes_find_saved(uintptr_t bytes, uintptr_t size) {
  const uintptr_t thread = __kernspect_thread_number();
  const uintptr_t position = thread % kInterleavedThreads;
  return lanes().saved_values + (thread - position) * bytes + position * size;
}

// This comes before a call that ends the launch, so that the message can name a thread that failed.
void __kernspect_lanes_name_thread() {
  current_thread().number = __kernspect_thread_number();
}

void __kernspect_lanes_run_only_segment(Body body) {
  for_each_thread(lanes().first_thread, [body](uint32_t thread, uint32_t end) {
    if (thread < end) body(thread);
  });
}

void __kernspect_lanes_run_first_segment(Body body) {
  uint32_t* states = lanes().states;
  uint32_t earliest = kEnded;
  for_each_thread(0, [&](uint32_t thread, uint32_t end) {
    states[thread] = thread < end ? body(thread) : kEnded;
    earliest = lesser(earliest, states[thread]);
  });
  lanes().earliest[hardware_lane()] = earliest;
}

void __kernspect_lanes_run_later_segment(Body body) {
  uint32_t* states = lanes().states;
  const uint32_t chosen = lanes().state;
  const uint32_t phase = lanes().phase;
  uint32_t earliest = kEnded;
  for_each_thread(0, [&](uint32_t thread, uint32_t) {
    uint32_t state = states[thread];
    if (state == chosen) states[thread] = state = body(thread) ^ phase;
    earliest = lesser(earliest, state ^ phase);
  });
  lanes().earliest[hardware_lane()] = earliest;
}

// The pass leaves room in the order after each call, for the further steps that these two take.
uint32_t __kernspect_lanes_count(bool agrees, uint32_t order) {
  uint32_t* agreeing = lanes().agreeing;
  agreeing[hardware_lane()] += agrees ? 1 : 0;
  __kernspect_barrier(order);
  uint32_t count = 0;
  for (uint32_t lane = 0; lane < lanes().lane_count; ++lane) count += agreeing[lane];
  __kernspect_barrier(order + 1);
  agreeing[hardware_lane()] = 0;
  __kernspect_barrier(order + 2);
  return count;
}

// A warp of 32 is several groups of lanes, so its values are exchanged through memory.
uint64_t __kernspect_lanes_warp(WarpOperation operation, uint64_t mask, uint64_t value, uint32_t source_lane,
                                uint32_t order) {
  const uint32_t own = __kernspect_lane();
  const uint32_t named = mask == kLanesThatArrive ? ~0U : static_cast<uint32_t>(mask);
  if ((named >> own & 1) == 0) __kernspect_fail_mask();
  __kernspect_step(order);
  lanes().offers[__kernspect_thread_number()] = {value, lanes().round};
  __kernspect_step(order + 1);

  const Offer* offers = &lanes().offers[__kernspect_thread_number() - own];
  const uint32_t round = offers[own].round;
  if (operation == WarpOperation::Shuffle) {
    const Offer& offer = offers[source_lane % kWarpSize];
    const bool is_there = source_lane < kWarpSize && (named >> source_lane & 1) != 0 && offer.round == round;
    return is_there ? offer.value : 0;
  }
  const uint64_t wanted = operation == WarpOperation::Ballot ? 1 : value;
  uint32_t found = 0;
#pragma nounroll
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const bool is_there = offers[lane].round == round;
    const bool agrees = offers[lane].value == wanted;
    found |= (is_there && agrees ? 1U : 0U) << lane;
  }
  return found & named;
}
}
