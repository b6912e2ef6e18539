// A GPU runs the threads of a warp in step, lets them part at a branch, and joins them again afterwards. PTX
// does not say where they join, so this scheduler takes that from the order of the code. Lanes that are at
// the same operation form a group, and the group at the lowest operation runs first:
//
//   0: @p bra 2    Four lanes run this, and lanes 0 and 1 jump.
//   1: add         Lanes 2 and 3 run next, because 1 is lower than 2.
//   2: st          The two groups meet here, and run as one.
//
// By that rule alone, a lane that spins on a lock could starve the lane that holds it. So a loop that polls
// memory, or that has run for long, yields until no other group can run. That ends a round.
#pragma once

#include <utility>
#include <vector>

#include "exec/ir/mask.hpp"

namespace kernspect::exec {

struct Group {
  Group() = default;
  Group(uint32_t operation, const Mask& members) : at(operation), lanes(members) {}

  uint32_t at = 0;  // the operation
  Mask lanes;
  bool has_yielded = false;
};

class Scheduler {
 public:
  // Requires: every block has the same number of warps.
  void start(uint32_t entry, const Mask& lanes, uint32_t warps);

  // Makes the lowest group that has not yielded the running one. Returns false if there is none.
  bool pick();

  // Lets the groups that yielded run again. Returns false if there are none.
  bool resume_yielded();

  // Moves to the next operation. Returns false if the running group has to be picked anew.
  bool advance() { return ++running_.at < stop_; }

  void skip(uint32_t count) { running_.at += count; }

  // Requires: the running group is the only one.
  void move_to(uint32_t op) { running_.at = op; }

  uint32_t at() const { return running_.at; }
  const Mask& running() const { return running_.lanes; }
  bool is_converged() const { return ready_.empty() && waiting_.empty() && !has_absent_lanes_; }
  bool is_finished() const { return !is_running_ && is_converged(); }
  const Mask& alive() const { return alive_; }
  Mask& alive() { return alive_; }

  // Each of these takes `lanes` out of the running group.
  void jump(const Mask& lanes, uint32_t target);
  void yield(const Mask& lanes, uint32_t target, bool is_long_loop);
  void wait(const Mask& lanes);
  void exit(const Mask& lanes);

  // Does the same as jump(), but more quickly. Requires: it is all that the operation does.
  void branch(const Mask& lanes, uint32_t target);

  // Says that the running lanes have read something that another thread may change.
  void note_poll() { has_polled_ = round_.has_polled = true; }

  // Returns true if they have polled since the last backward branch.
  bool has_polled() const { return has_polled_; }

  // Notes a poll of memory that other blocks can change. `seen` is a digest of the address and the value.
  void note_global_poll(uint64_t seen) {
    note_poll();
    round_.seen = round_.seen * 31 + (seen | uint64_t{1} << 63);
  }

  struct Round {
    bool has_polled = false;
    bool has_long_loop = false;  // that yielded only because it had run for long
    uint64_t seen = 0;           // a digest of all global polls, or 0 if there were none

    bool operator==(const Round&) const = default;
  };

  // Returns what has happened since the last call.
  Round end_round() { return std::exchange(round_, {}); }

  // The groups that neither run nor wait.
  const std::vector<Group>& ready() const { return ready_; }

  std::vector<Group>& waiting() { return waiting_; }
  void wake(uint32_t target, const Mask& lanes);

  // These serve a caller who chooses which lanes run. It takes all groups that do not wait, and puts some
  // back. While it holds any, it sets `has_absent_lanes`, and the block is then neither converged nor
  // finished.
  std::vector<Group> take_groups();
  void put_back(const std::vector<Group>& groups);
  void set_has_absent_lanes(bool has_some) { has_absent_lanes_ = has_some; }

 private:
  bool is_lowest();
  void leave(const Mask& lanes);
  bool should_yield(const Mask& lanes);
  static Group& add(std::vector<Group>& groups, uint32_t at, const Mask& lanes);

  Group running_;
  bool is_running_ = false;  // whether that group has any lanes
  bool has_absent_lanes_ = false;
  uint32_t stop_ = 0;
  Mask alive_;
  std::vector<Group> ready_;
  std::vector<Group> waiting_;

  Round round_;
  bool has_polled_ = false;  // since the last backward branch
  uint32_t loops_ = 0;
  uint32_t idle_polls_ = 0;
  Mask last_polling_;
};

}  // namespace kernspect::exec
