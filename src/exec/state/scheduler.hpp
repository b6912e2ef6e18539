// Decides which of a block's lanes run next. Lanes at one operation run together, lowest first.
#pragma once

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
  void start(uint32_t entry, const Mask& lanes);

  // Makes the lowest group that has not yielded the running one. False if there is none.
  bool pick();

  // Lets the groups that yielded run again. False if there are none.
  bool resume_yielded();

  // Moves to the next operation. False when the running group has to be picked anew.
  bool advance() { return ++running_.at < stop_; }

  void skip(uint32_t count) { running_.at += count; }

  uint32_t at() const { return running_.at; }
  const Mask& running() const { return running_.lanes; }
  bool is_converged() const { return ready_.empty() && waiting_.empty(); }
  bool is_finished() const { return !is_running_ && is_converged(); }
  const Mask& alive() const { return alive_; }

  // Each of these takes `lanes` out of the running group.
  void jump(const Mask& lanes, uint32_t target);
  void wait(const Mask& lanes);
  void exit(const Mask& lanes);

  // The same as `jump`, but quicker. Requires: it is all that the operation does.
  void branch(const Mask& lanes, uint32_t target);

  // Says that the running lanes have read something that another thread may change.
  void note_poll() { has_polled_ = true; }

  std::vector<Group>& waiting() { return waiting_; }
  void wake(uint32_t target, const Mask& lanes);

 private:
  bool is_lowest();
  void leave(const Mask& lanes);
  bool should_yield(const Mask& lanes);
  static Group& add(std::vector<Group>& groups, uint32_t at, const Mask& lanes);

  Group running_;
  bool is_running_ = false;  // whether that group has any lanes
  uint32_t stop_ = 0;
  Mask alive_;
  std::vector<Group> ready_;
  std::vector<Group> waiting_;

  bool has_polled_ = false;
  uint32_t loops_ = 0;
  uint32_t idle_polls_ = 0;
  Mask last_polling_;
};

}  // namespace kernspect::exec
