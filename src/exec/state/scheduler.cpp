#include "exec/state/scheduler.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kernspect::exec {
namespace {

// A loop that polls memory yields after this many turns in which no lane has left it, as with a spin lock. It
// does not yield sooner, because that lets the lanes which have left a loop run on alone, which is slow.
constexpr uint32_t kIdlePolls = 3;

// Any loop yields once in this many backward branches, in case it waits in a way that is not seen as polling.
constexpr uint32_t kLongLoop = 1 << 14;

}  // namespace

void Scheduler::start(uint32_t entry, const Mask& lanes, uint32_t warps) {
  // Small blocks start so often that it pays to copy only the words that can have lanes.
  constexpr uint32_t kStep = 4;
  for (uint32_t warp = 0; warp < warps; warp += kStep) {
    std::memcpy(&alive_.warps[warp], &lanes.warps[warp], kStep * sizeof(uint32_t));
    std::memcpy(&running_.lanes.warps[warp], &lanes.warps[warp], kStep * sizeof(uint32_t));
  }
  running_.at = entry;
  is_running_ = true;
  ready_.clear();
  waiting_.clear();
  round_ = {};
  has_polled_ = false;
  loops_ = idle_polls_ = 0;
}

Group& Scheduler::add(std::vector<Group>& groups, uint32_t at, const Mask& lanes) {
  for (Group& group : groups) {
    if (group.at != at) continue;
    group.lanes.add(lanes);
    return group;
  }
  return groups.emplace_back(at, lanes);
}

// Returns true if the running group is below every other that has not yielded, and meets none. It also sets
// `stop_` to the operation at which that ends.
bool Scheduler::is_lowest() {
  stop_ = UINT32_MAX;
  for (const Group& group : ready_) {
    if (!group.has_yielded || group.at == running_.at) stop_ = std::min(stop_, group.at);
  }
  return running_.at < stop_;
}

bool Scheduler::pick() {
  if (is_running_ && is_lowest()) return true;
  if (is_running_) add(ready_, running_.at, running_.lanes).has_yielded = false;
  const auto lowest = std::ranges::min_element(
      ready_, {}, [](const Group& group) { return std::pair(group.has_yielded, group.at); });
  is_running_ = lowest != ready_.end() && !lowest->has_yielded;
  if (!is_running_) return false;
  running_ = *lowest;
  *lowest = ready_.back();
  ready_.pop_back();
  return is_lowest();
}

bool Scheduler::resume_yielded() {
  for (Group& group : ready_) group.has_yielded = false;
  return !ready_.empty();
}

void Scheduler::leave(const Mask& lanes) {
  stop_ = 0;
  running_.lanes.remove(lanes);
  is_running_ = !running_.lanes.empty();
}

bool Scheduler::should_yield(const Mask& lanes) {
  if (++loops_ % kLongLoop == 0) {
    round_.has_long_loop = true;
    return true;
  }
  if (!std::exchange(has_polled_, false)) return false;
  idle_polls_ = lanes == last_polling_ ? idle_polls_ + 1 : 0;
  last_polling_ = lanes;
  return idle_polls_ >= kIdlePolls;
}

void Scheduler::jump(const Mask& lanes, uint32_t target) {
  const bool yields = target <= running_.at && should_yield(lanes);
  add(ready_, target, lanes).has_yielded = yields;
  leave(lanes);
}

void Scheduler::yield(const Mask& lanes, uint32_t target, bool is_long_loop) {
  round_.has_long_loop |= is_long_loop;
  add(ready_, target, lanes).has_yielded = true;
  leave(lanes);
}

// Loops mostly go on with the lanes that take the branch, so those stay the running group.
void Scheduler::branch(const Mask& lanes, uint32_t target) {
  const bool goes_back = target <= running_.at;
  if (goes_back && should_yield(lanes)) return yield(lanes, target, false);
  if (&lanes != &running_.lanes && lanes != running_.lanes) {
    if (!goes_back) return jump(lanes, target);
    running_.lanes.remove(lanes);
    add(ready_, running_.at + 1, running_.lanes).has_yielded = false;
    running_.lanes = lanes;
  }
  running_.at = target - 1;  // advance() comes next
  stop_ = 0;
}

void Scheduler::wait(const Mask& lanes) {
  add(waiting_, running_.at, lanes);
  leave(lanes);
}

void Scheduler::exit(const Mask& lanes) {
  if (&lanes == &running_.lanes && is_converged()) {  // the block ends, so the masks no longer matter
    stop_ = 0;
    is_running_ = false;
    return;
  }
  alive_.remove(lanes);
  leave(lanes);
}

std::vector<Group> Scheduler::take_groups() {
  if (std::exchange(is_running_, false)) add(ready_, running_.at, running_.lanes).has_yielded = false;
  return std::exchange(ready_, {});
}

void Scheduler::put_back(const std::vector<Group>& groups) {
  for (const Group& group : groups) add(ready_, group.at, group.lanes).has_yielded = group.has_yielded;
}

void Scheduler::wake(uint32_t target, const Mask& lanes) {
  add(ready_, target, lanes);
}

}  // namespace kernspect::exec
