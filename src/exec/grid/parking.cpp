#include "exec/grid/parking.hpp"

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

// A deadlock's report names this many blocks.
constexpr size_t kMostNamed = 4;

// Audits that find the kernel at work grow rarer, but a deadlock that comes late must still be found soon.
constexpr uint64_t kMostTurnsForEach = 4096;

// How long a kernel that waits for the host leaves the host's core to others.
constexpr std::chrono::microseconds kRest{200};

}  // namespace

Parking::Parking(Launch& launch)
    : launch_(launch),
      blocks_(grid_of_clusters(launch.shape).volume()),
      most_resident_(launch.most_resident / launch.shape.cluster.value_or(Dim3{}).volume()) {}

bool Parking::can_start() const {
  return (next_ < blocks_ || !given_back_.empty()) &&
         (parked_.empty() || parked_.size() + running_ < most_resident_);
}

// Requires: some have not started.
BlockRange Parking::claim(uint64_t batch) {
  if (given_back_.empty()) {
    const uint64_t first = std::exchange(next_, std::min(next_ + (has_parked_ ? 1 : batch), blocks_));
    return {first, next_};
  }
  const auto [first, end] = *given_back_.begin();
  given_back_.erase(first);
  if (first + 1 < end) given_back_.emplace(first + 1, end);
  return {first, first + 1};
}

// Requires: can_start().
Parking::Job Parking::start(uint64_t batch) {
  ++running_;
  return {.unstarted = claim(batch)};
}

std::optional<uint64_t> Parking::cancel_one() {
  const std::lock_guard lock(mutex_);
  if (next_ == blocks_ && given_back_.empty()) return std::nullopt;
  return claim(1).first;
}

Parking::Job Parking::resume() {
  if (parked_.empty()) return {};
  ++running_;
  Job job{std::move(parked_.front())};
  parked_.pop_front();
  return job;
}

void Parking::stop_running() {
  if (--running_ == 0) has_changed_.notify_all();
}

Parking::Job Parking::first_job(uint64_t batch) {
  const std::lock_guard lock(mutex_);
  return can_start() ? start(batch) : resume();
}

// The block that has just finished may be what the parked ones were waiting for.
Parking::Job Parking::next_job(uint64_t batch) {
  const std::lock_guard lock(mutex_);
  stop_running();
  turns_ = 0;
  if (has_parked_) has_changed_.notify_all();
  return parked_.empty() && can_start() ? start(batch) : resume();
}

Parking::Job Parking::park(CrewPtr crew, BlockRange rest) {
  std::unique_lock lock(mutex_);
  require_room(crew->footprint(), parked_.size() * crew->footprint());
  has_parked_ = true;
  parked_.push_back(std::move(crew));
  if (!rest.empty()) given_back_.emplace(rest.first, rest.end);
  stop_running();
  if (can_start()) return start(1);
  ++turns_;
  const auto is_audit_due = [this] { return turns_ >= turns_for_each_ * (parked_.size() + running_); };
  has_changed_.wait(lock, [&] { return !is_audit_due() || running_ == 0 || launch_.is_stopping; });
  if (is_audit_due() && !launch_.is_stopping) audit();
  return can_start() ? start(1) : resume();
}

void Parking::wake_all() {
  const std::lock_guard lock(mutex_);
  has_changed_.notify_all();
}

// Requires: no worker is running a block.
void Parking::audit() {
  turns_ = 0;
  has_changed_.notify_all();
  for (const CrewPtr& crew : parked_) {
    const Outlook outlook = crew->audit();
    if (outlook == Outlook::Unknown) {
      turns_for_each_ = std::min(2 * turns_for_each_, kMostTurnsForEach);
      return;
    }
    if (outlook == Outlook::Stuck) throw crew->report_stuck();
  }
  if (parked_.empty() || can_start()) return;
  if (launch_.control.is_alone) report_deadlock();
  std::this_thread::sleep_for(kRest);
}

void Parking::report_deadlock() const {
  std::vector<const Block*> lowest;
  for (const CrewPtr& crew : parked_) lowest.push_back(&crew->polling_block());
  std::ranges::sort(lowest, {}, &Block::number);
  lowest.resize(std::min(lowest.size(), kMostNamed));

  std::vector<std::string> parts;
  std::vector<ThreadPlace> others;
  for (const Block* block : lowest) {
    parts.push_back(describe(block->poller()));
    if (block != lowest.front()) others.push_back(block->poller().place);
  }
  if (parked_.size() > lowest.size())
    parts.push_back(count_of(parked_.size() - lowest.size(),
                             launch_.program.has_clusters ? "more cluster" : "more block"));
  uint64_t unstarted = blocks_ - next_;
  for (const auto& [first, end] : given_back_) unstarted += end - first;
  if (unstarted != 0) {
    parts.push_back(
        fmt::format("{} cannot start, since the GPU holds {} at once",
                    count_of(unstarted * launch_.shape.cluster.value_or(Dim3{}).volume(), "block"),
                    launch_.most_resident));
  }
  throw lowest.front()->report_poller(
      FindingKind::Deadlock,
      "deadlock: no thread will change the memory that these wait for: " + join(parts, "; "),
      std::move(others));
}

}  // namespace kernspect::exec
