// Shuffles and votes. A lane leaves its request and waits; the last to arrive answers them all.
//
// An operation with a mask waits for the lanes that it names. One without is for the lanes that hardware
// would run together, which nothing here records. So it waits until no lane of the warp can move. If
// those lanes are then at different calls, which comes first cannot be known, and the launch fails.
#include "hip/device/scheduler.hpp"

namespace kernspect::hip {
namespace {

using namespace kernspect_detail;

struct Request {
  WarpOperation operation;
  uint32_t source;
  uint64_t mask;
  uint64_t value;
  uint64_t result;
  const void* call;
};

// Each has a bit for each lane.
struct Warp {
  uint32_t alive;
  uint32_t parked;
  uint32_t waiting;
};

Request requests[kMostThreads];
Warp warps[kMostThreads / kWarpSize];
uint32_t warp_count;

template <class Test>
uint32_t lanes_where(uint32_t warp, uint32_t among, Test test) {
  uint32_t found = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    if ((among >> lane & 1) != 0 && test(requests[warp * kWarpSize + lane])) found |= 1U << lane;
  }
  return found;
}

const Request& first_of(uint32_t warp, uint32_t lanes) {
  return requests[warp * kWarpSize + __builtin_ctz(lanes)];
}

// What a shuffle reads from a lane outside the group is undefined, and is 0 on AMD's GPUs.
uint64_t result_of(uint32_t warp, uint32_t group, const Request& request) {
  if (request.operation == WarpOperation::Shuffle) {
    const bool is_there = request.source < kWarpSize && (group >> request.source & 1) != 0;
    return is_there ? requests[warp * kWarpSize + request.source].value : 0;
  }
  const uint64_t wanted = request.operation == WarpOperation::Ballot ? 1 : request.value;
  return lanes_where(warp, group, [wanted](const Request& other) { return other.value == wanted; });
}

void answer(uint32_t warp, uint32_t group) {
  warps[warp].waiting &= ~group;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    if ((group >> lane & 1) == 0) continue;
    Request& request = requests[warp * kWarpSize + lane];
    request.result = result_of(warp, group, request);
    wake(warp * kWarpSize + lane);
  }
}

void answer_if_all_named_wait(uint32_t warp, const Request& request) {
  const uint32_t named = static_cast<uint32_t>(request.mask) & warps[warp].alive;
  if (named == 0 || (named & ~warps[warp].waiting) != 0) return;
  const auto is_alike = [&request](const Request& other) {
    return other.mask == request.mask && other.operation == request.operation;
  };
  if (lanes_where(warp, named, is_alike) == named) answer(warp, named);
}

void answer_if_none_can_move(uint32_t warp) {
  const Warp& lanes = warps[warp];
  if (lanes.waiting == 0 || (lanes.alive & ~lanes.parked & ~lanes.waiting) != 0) return;
  const uint32_t group =
      lanes_where(warp, lanes.waiting, [](const Request& each) { return each.mask == kLanesThatArrive; });
  if (group == 0) return;
  const void* call = first_of(warp, group).call;
  if (lanes_where(warp, group, [call](const Request& each) { return each.call == call; }) != group)
    fail(Status::WarpDiverged);
  answer(warp, group);
}

}  // namespace

void reset_warps(uint32_t thread_count) {
  warp_count = (thread_count + kWarpSize - 1) / kWarpSize;
  for (uint32_t warp = 0; warp < warp_count; ++warp) warps[warp] = {.alive = ~0U, .parked = 0, .waiting = 0};
  warps[warp_count - 1].alive >>= warp_count * kWarpSize - thread_count;
}

void park_lane(uint32_t thread, bool has_ended) {
  const uint32_t warp = thread / kWarpSize;
  const uint32_t bit = 1U << thread % kWarpSize;
  warps[warp].parked |= bit;
  if (has_ended) warps[warp].alive &= ~bit;
  if (warps[warp].waiting == 0) return;
  for (uint32_t lane = 0; has_ended && lane < kWarpSize; ++lane) {
    if ((warps[warp].waiting >> lane & 1) != 0)
      answer_if_all_named_wait(warp, requests[warp * kWarpSize + lane]);
  }
  answer_if_none_can_move(warp);
}

void unpark_all_lanes() {
  for (uint32_t warp = 0; warp < warp_count; ++warp) warps[warp].parked = 0;
}

extern "C" uint32_t __kernspect_lane() {
  return current_thread() % kWarpSize;
}

extern "C" uint64_t __kernspect_warp(WarpOperation operation, uint64_t mask, uint64_t value,
                                     uint32_t source_lane) {
  const uint32_t warp = current_thread() / kWarpSize;
  const uint32_t bit = 1U << __kernspect_lane();
  if (mask != kLanesThatArrive && (mask & bit) == 0) fail(Status::LaneNotInMask);
  Request& request = requests[current_thread()];
  request = {operation, source_lane, mask, value, 0, __builtin_return_address(0)};
  warps[warp].waiting |= bit;
  answer_if_all_named_wait(warp, request);
  answer_if_none_can_move(warp);
  suspend();
  return request.result;
}

}  // namespace kernspect::hip
