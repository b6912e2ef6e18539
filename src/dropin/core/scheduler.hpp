// Runs tasks, each after those that it depends on, while the program goes on.
//
// Streams, events and graphs all come down to this. A stream makes each task depend on its last one, an event
// remembers a task, and a graph's launch makes a task for each node.
//
// A task may wait for one that comes later, as a kernel does that polls a flag which another stream sets. So
// a task that is ready never waits for a thread: if none is idle, another is started.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "exec/check/checker.hpp"

namespace kernspect::dropin {

class Task {
 public:
  using Clock = std::chrono::steady_clock;

  bool is_done() const { return is_done_.load(std::memory_order_acquire); }

  // Requires: it is done.
  Clock::time_point end_time() const { return end_time_; }

 private:
  friend class Scheduler;

  std::function<void()> work_;
  size_t waiting_for_ = 0;
  std::vector<std::shared_ptr<Task>> dependents_;
  bool is_for_caller_ = false;
  bool is_awaited_ = false;
  std::atomic<bool> is_done_ = false;
  Clock::time_point end_time_;
  exec::Clock order_;  // of all work that comes before it, and once it is done of its own
};

using TaskPtr = std::shared_ptr<Task>;

// Safe to share between threads. Requires: it is never destroyed.
class Scheduler {
 public:
  // Returns a task that runs `work` once all of `after` are done. Those may be null. With no work, the task
  // only marks that moment.
  // Requires: the work does not throw.
  TaskPtr submit(std::function<void()> work, std::span<const TaskPtr> after);

  // Returns a task for work that the caller will do itself, in run_here(). That saves waking a thread.
  TaskPtr reserve(std::span<const TaskPtr> after);
  void run_here(const TaskPtr& task, const std::function<void()>& work);

  void wait(const TaskPtr& task);

  // Unlike `wait`, this does not count as the caller having seen the task end.
  bool wait_for(const TaskPtr& task, std::chrono::milliseconds longest);

  // A GPU makes a program that has run far ahead wait, which bounds the memory that queued work takes.
  bool is_crowded() const { return unfinished_ > kMostUnfinished; }
  void wait_for_room();

  static bool is_own_thread();

  // From now on each task has a clock, for the check of races. Requires: none has been submitted yet.
  void follow_order(exec::Checker& checker) { checker_ = &checker; }

  // Says that the caller knows the task to be done, which orders all that it asks for from now on. The task
  // may be null.
  void note_seen(const TaskPtr& task);

  // Returns the clock of the task that this thread is running. Requires: there is one.
  static exec::Clock& running_clock();

  bool has_paused_threads() const { return paused_ != 0; }

  // While one exists, its thread does not count among those that are at work.
  class Pause {
   public:
    explicit Pause(Scheduler& scheduler);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Scheduler& scheduler_;
  };

 private:
  static constexpr size_t kMostUnfinished = size_t{1} << 16;

  // At most this many threads are at work, which is as many kernels as any GPU runs at once.
  static constexpr size_t kMostAtWork = 128;

  TaskPtr add(TaskPtr task, std::span<const TaskPtr> after);
  void release(TaskPtr task);
  void finish(const TaskPtr& task, std::vector<TaskPtr>& released);
  void complete(const TaskPtr& task);
  void find_threads(size_t taken_here);
  void serve();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progressed_;
  std::deque<TaskPtr> ready_;
  std::atomic<size_t> unfinished_ = 0;
  size_t threads_ = 0;  // that are not paused
  size_t idle_ = 0;
  std::atomic<size_t> paused_ = 0;
  exec::Checker* checker_ = nullptr;
  std::optional<std::thread::id> first_caller_;
};

}  // namespace kernspect::dropin
