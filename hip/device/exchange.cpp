// Answers the shuffles and votes of a one-lane build.
//
// An operation with no mask is for the lanes that reach it together. One with a mask waits for the lanes that
// it names, which may make their calls from different places.
#include "hip/device/fibers.hpp"

namespace kernspect::hip {
namespace {

template <class Test>
uint32_t lanes_where(const Thread* lanes, uint32_t among, Test test) {
  uint32_t found = 0;
  for_each_lane(among, [&](uint32_t lane) { found |= test(lanes[lane]) ? 1U << lane : 0; });
  return found;
}

uint32_t lanes_that_offer(const Thread* lanes, uint32_t group, uint64_t value) {
  return lanes_where(lanes, group, [value](const Thread& each) { return each.request.value == value; });
}

void answer(Thread* lanes, uint32_t group, WarpOperation operation) {
  const uint32_t ballot = operation == WarpOperation::Ballot ? lanes_that_offer(lanes, group, 1) : 0;
  for_each_lane(group, [&](uint32_t lane) {
    Request& request = lanes[lane].request;
    lanes[lane].wait = Wait::Step;
    if (operation == WarpOperation::Ballot) {
      request.result = ballot;
    } else if (operation == WarpOperation::Match) {
      request.result = lanes_that_offer(lanes, group, request.value);
    } else if (request.source < kWarpSize && (group >> request.source & 1) != 0) {
      // What a shuffle reads from a lane outside the group is undefined. It stays 0, as on AMD's GPUs.
      request.result = lanes[request.source].request.value;
    }
  });
}

}  // namespace

uint32_t answer_exchanges(Thread* lanes, uint32_t arrived, uint32_t alive, uint32_t waiting) {
  uint32_t unanswered = 0;
  for (uint32_t left = arrived; left != 0;) {
    const Request& first = lanes[__builtin_ctz(left)].request;
    const bool has_mask = first.mask != kernspect_detail::kLanesThatArrive;
    const uint32_t partners = has_mask ? static_cast<uint32_t>(first.mask) & alive : left;
    const uint32_t alike = lanes_where(lanes, partners & waiting, [&first](const Thread& each) {
      return each.wait == Wait::Exchange && each.request.mask == first.mask &&
             each.request.operation == first.operation;
    });
    if (alike == partners || !has_mask) {
      answer(lanes, alike, first.operation);
    } else {
      unanswered |= alike & arrived;
    }
    left &= ~alike;
  }
  return unanswered;
}

}  // namespace kernspect::hip
