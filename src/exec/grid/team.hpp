// Threads that help with a launch, and then wait for the next.
//
// Starting a thread takes longer than a small launch does, so they are kept in a pool. A launch never waits
// for one to be free, since the launch that has it may be waiting for this one. If none is idle, another is
// started.
#pragma once

#include <condition_variable>
#include <functional>

namespace kernspect::exec {

class Team {
 public:
  // Each helper calls `work` once. Requires: it does not throw.
  explicit Team(std::function<void()> work) : work_(std::move(work)) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  // Waits for the helpers that have started. Those that have not are no longer wanted.
  ~Team();

  // Asks for that many helpers. Fewer may come, if the system has no more threads to give.
  // Requires: the team's owner calls it.
  void invite(unsigned helpers);

 private:
  class Pool;

  std::function<void()> work_;
  Pool* pool_ = nullptr;  // null until someone is invited
  unsigned working_ = 0;
  std::condition_variable has_ended_;
};

}  // namespace kernspect::exec
