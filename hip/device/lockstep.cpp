// Makes the 32 fibers of a warp behave as lanes that move in step.
//
// The compiler puts a step wherever one lane could see what another has done, and numbers the steps in the
// order in which a warp would reach them. A lane runs until its next step. Once every lane waits, those at
// the earliest step form a group and run again:
//
//   if (lane == 31) {
//     slot = 1;
//     step(1); slot = slot * 5;    Lane 31 waits here, and goes on first, because 1 is lower than 2.
//   }
//   step(2); out = slot;           The others wait here until it arrives, and then all read 5.
//
// A loop with a step in it ends in a step, so no lane starts a pass before all have finished the last one.
//
// A loop that waits on memory ends in a poll, which is a step that also says whether the lane saw anything
// new. A warp that keeps polling gives up its turn, so that whoever it waits for can run.
#include "hip/device/fibers.hpp"

namespace kernspect::hip {
namespace {

constexpr uint32_t kPollsPerTurn = 16;
constexpr Place kNowhere = UINT64_MAX;

struct Group {
  uint32_t lanes = 0;
  Place place = kNowhere;
  Place next_place = kNowhere;  // The earliest place at which any other lane waits.
  uint32_t polling = 0;
  uint32_t repeating = 0;
  uint32_t exchanging = 0;
};

Group find_earliest(const Thread* lanes, uint32_t among) {
  Group group;
  for_each_lane(among, [&](uint32_t lane) {
    const Thread& thread = lanes[lane];
    if (thread.place > group.place) {
      if (thread.place < group.next_place) group.next_place = thread.place;
      return;
    }
    if (thread.place < group.place) group = {.place = thread.place, .next_place = group.place};
    const uint32_t bit = 1U << lane;
    group.lanes |= bit;
    if (thread.wait == Wait::Step) return;
    if (thread.wait == Wait::Poll) group.polling |= bit;
    if (thread.wait == Wait::RepeatedPoll) group.repeating |= bit;
    if (thread.wait == Wait::Exchange) group.exchanging |= bit;
  });
  return group;
}

// Lanes whose shuffle names lanes that have not arrived are passed over, so that those can catch up.
Group choose_group(Thread* lanes, const Warp& warp, uint32_t passed_over) {
  const uint32_t waiting = warp.alive & ~warp.parked;
  for (uint32_t among = waiting & ~passed_over;;) {
    Group group = find_earliest(lanes, among);
    if (group.exchanging == 0) return group;
    const uint32_t unanswered = answer_exchanges(lanes, group.exchanging, warp.alive, waiting);
    if (unanswered == 0) return group;
    among &= ~unanswered;
  }
}

}  // namespace

Turn run_warp(Block& block, uint32_t warp, bool keeps_in_step) {
  Thread* lanes = block.threads + warp * kWarpSize;
  uint32_t retried = 0;  // These lanes were repeating themselves, and have been given one more pass.
  uint32_t stuck = 0;    // These repeated themselves in that pass too.
  bool has_moved = false;
  for (uint32_t polls = 0; polls < kPollsPerTurn;) {
    const Group group = choose_group(lanes, block.warps[warp], stuck);
    if (group.lanes == 0) break;
    if (group.repeating != group.lanes) {
      has_moved = has_moved || group.polling != 0 || (group.lanes & ~retried) != 0;
    } else if ((group.lanes & ~retried) != 0) {
      retried |= group.lanes;
    } else {
      stuck |= group.lanes;
      if (keeps_in_step) break;
      continue;
    }
    if ((group.polling | group.repeating) != 0) {
      ++polls;
      ++block.polls;
    }
    const bool is_alone = (group.lanes & (group.lanes - 1)) == 0;
    block.free_until = is_alone ? group.next_place : 0;
    run_lanes(block, lanes, group.lanes);
  }
  if (has_moved || stuck != retried) return Turn::Moved;
  return stuck != 0 ? Turn::Stuck : Turn::Idle;
}

}  // namespace kernspect::hip
