#include "dropin/core/scheduler.hpp"

#include <system_error>
#include <thread>
#include <utility>

#include "base/process.hpp"

namespace kernspect::dropin {
namespace {

thread_local bool is_serving = false;
thread_local exec::Clock* clock_of_task = nullptr;

}  // namespace

bool Scheduler::is_own_thread() {
  return is_serving;
}

TaskPtr Scheduler::submit(std::function<void()> work, std::span<const TaskPtr> after) {
  auto task = std::make_shared<Task>();
  task->work_ = std::move(work);
  return add(std::move(task), after);
}

TaskPtr Scheduler::reserve(std::span<const TaskPtr> after) {
  auto task = std::make_shared<Task>();
  task->is_for_caller_ = true;
  return add(std::move(task), after);
}

TaskPtr Scheduler::add(TaskPtr task, std::span<const TaskPtr> after) {
  if (checker_ != nullptr)
    task->order_ = clock_of_task != nullptr ? *clock_of_task : checker_->history()->host_clock();
  const std::lock_guard lock(mutex_);
  if (checker_ != nullptr && !is_serving) {
    if (!first_caller_) first_caller_ = std::this_thread::get_id();
    if (first_caller_ != std::this_thread::get_id()) checker_->note(Caveat::HostThreads);
  }
  ++unfinished_;
  for (const TaskPtr& earlier : after) {
    if (earlier && earlier->is_done()) task->order_.join(earlier->order_);
    if (!earlier || earlier->is_done()) continue;
    earlier->dependents_.push_back(task);
    ++task->waiting_for_;
  }
  if (task->waiting_for_ == 0) {
    release(task);
    find_threads(0);
  }
  return task;
}

// This uses a list and not recursion, since a chain of tasks with no work may be long.
void Scheduler::release(TaskPtr task) {
  std::vector<TaskPtr> released;
  while (true) {
    if (task->is_for_caller_) {
      has_progressed_.notify_all();
    } else if (task->work_) {
      ready_.push_back(task);
    } else {
      finish(task, released);
    }
    if (released.empty()) return;
    task = std::move(released.back());
    released.pop_back();
  }
}

void Scheduler::finish(const TaskPtr& task, std::vector<TaskPtr>& released) {
  task->end_time_ = Task::Clock::now();
  task->is_done_.store(true, std::memory_order_release);
  for (TaskPtr& dependent : std::exchange(task->dependents_, {})) {
    dependent->order_.join(task->order_);
    if (--dependent->waiting_for_ == 0) released.push_back(std::move(dependent));
  }
  if (--unfinished_ == kMostUnfinished / 2 || task->is_awaited_) has_progressed_.notify_all();
}

void Scheduler::complete(const TaskPtr& task) {
  std::vector<TaskPtr> released;
  finish(task, released);
  for (TaskPtr& next : released) release(std::move(next));
}

// `taken_here` is how many of the ready tasks the calling thread is about to take itself.
void Scheduler::find_threads(size_t taken_here) {
  if (ready_.size() <= taken_here) return;
  try {
    for (; idle_ + taken_here < ready_.size() && threads_ < kMostAtWork; ++idle_, ++threads_) {
      const BlockedSignals blocked;
      std::thread([this] { serve(); }).detach();
    }
  } catch (const std::system_error&) {
    if (threads_ == 0) throw;
  }
  has_work_.notify_one();
}

void Scheduler::serve() {
  constexpr std::chrono::seconds kLongestIdle{5};
  is_serving = true;
  std::unique_lock lock(mutex_);
  while (has_work_.wait_for(lock, kLongestIdle, [this] { return !ready_.empty(); })) {
    const TaskPtr task = std::move(ready_.front());
    ready_.pop_front();
    --idle_;
    if (!ready_.empty()) has_work_.notify_one();
    lock.unlock();
    clock_of_task = &task->order_;
    std::exchange(task->work_, nullptr)();
    lock.lock();
    complete(task);
    find_threads(1);
    ++idle_;
  }
  --idle_;
  --threads_;
}

void Scheduler::run_here(const TaskPtr& task, const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock, [&task] { return task->waiting_for_ == 0; });
  lock.unlock();
  clock_of_task = &task->order_;
  work();
  clock_of_task = nullptr;
  lock.lock();
  complete(task);
  find_threads(0);
}

void Scheduler::wait(const TaskPtr& task) {
  if (task && !task->is_done()) {
    std::unique_lock lock(mutex_);
    task->is_awaited_ = true;
    has_progressed_.wait(lock, [&task] { return task->is_done(); });
  }
  note_seen(task);
}

void Scheduler::note_seen(const TaskPtr& task) {
  if (checker_ == nullptr || !task) return;
  if (clock_of_task != nullptr) return clock_of_task->join(task->order_);
  checker_->history()->host_has_seen(task->order_);
}

exec::Clock& Scheduler::running_clock() {
  return *clock_of_task;
}

bool Scheduler::wait_for(const TaskPtr& task, std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  task->is_awaited_ = true;
  return has_progressed_.wait_for(lock, longest, [&task] { return task->is_done(); });
}

void Scheduler::wait_for_room() {
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock, [this] { return unfinished_ <= kMostUnfinished / 2; });
}

Scheduler::Pause::Pause(Scheduler& scheduler) : scheduler_(scheduler) {
  const std::lock_guard lock(scheduler.mutex_);
  --scheduler.threads_;
  ++scheduler.paused_;
  scheduler.find_threads(0);
}

Scheduler::Pause::~Pause() {
  const std::lock_guard lock(scheduler_.mutex_);
  ++scheduler_.threads_;
  --scheduler_.paused_;
}

}  // namespace kernspect::dropin
