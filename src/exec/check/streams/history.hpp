// Finds races between streams, and between the host and its streams.
//
// Each piece of work has a clock of all that comes before it: what its stream, its events and its graph put
// there, and what the host had waited for when it asked. The work leaves its footprint here when it ends, and
// that is compared with the marks of all work that its clock does not cover. So the answer does not depend on
// which of two streams happened to run first, or on whether they overlapped.
//
// The keys of those clocks are timelines: chains of work, each piece of which comes after the last. New work
// takes one that it can continue, so there are about as many as there are streams.
//
// The host's threads count as one, since their own locks cannot be seen. That can only hide a race.
#pragma once

#include <mutex>
#include <set>

#include "exec/check/streams/footprint.hpp"
#include "exec/check/streams/host_guard.hpp"
#include "model/checks.hpp"
#include "model/incident.hpp"

namespace kernspect::exec {

// Safe to share between threads.
class History {
 public:
  History(std::function<void(Incident)> report, std::function<void(Caveat)> note)
      : report_(std::move(report)), note_(std::move(note)) {}

  // Work that is asked for now comes after this.
  Clock host_clock() const;
  void host_has_seen(const Clock& clock);

  WorkPtr begin(const Clock& before);

  // Ends `work`, and returns its clock, which may have grown.
  Clock end(const WorkPtr& work);

  // Says that the work is a kernel which can release to another that runs meanwhile.
  void may_release(const WorkPtr& work);

  void record(const WorkPtr& work, Footprint footprint, bool may_acquire);

  // Records a free, which must come after every use of the allocation.
  void record_end_of(const ActorPtr& actor, const AllocationPtr& allocation);

  // Ends these checks for good, for a program whose host and streams signal each other in ways that cannot be
  // seen.
  void give_up();
  bool has_given_up() const { return has_given_up_; }

  // From now on the guard's pages are protected while work that has used them has not been waited for.
  // `describe_host` gives the place of the instruction at an address, from within its signal's handler.
  void watch_host(HostGuard& guard, std::function<ThreadPlace(const void*)> describe_host);

 private:
  struct Conflict {
    Mark later;
    Mark earlier;
    uint64_t address = 0;
    uint64_t count = 0;
  };

  using Conflicts = std::map<std::pair<const Actor*, const Actor*>, Conflict>;

  void acquire_from_others(Work& work, const MarksByPage& own);
  void compare(uint64_t page, const Mark& mark, Conflicts& conflicts) const;
  void merge(uint64_t page, std::list<Mark>& own);
  void sweep();
  void report(const Conflicts& conflicts) const;
  HostGuard::Level level_of(uint64_t page) const;
  void check_host(const HostGuard::Touch& touch);

  std::function<void(Incident)> report_;
  std::function<void(Caveat)> note_;
  std::function<ThreadPlace(const void*)> describe_host_;
  std::atomic<bool> has_given_up_ = false;

  mutable std::mutex mutex_;
  Clock host_;
  std::vector<WorkPtr> timelines_;  // the last work of each
  std::set<WorkPtr> running_;
  std::set<WorkPtr> releasing_;
  MarksByPage pages_;
  size_t next_sweep_ = 0;
  HostGuard* guard_ = nullptr;
};

}  // namespace kernspect::exec
