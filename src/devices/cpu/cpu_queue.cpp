#include "devices/cpu/cpu_queue.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

#include "base/error.hpp"
#include "base/process.hpp"

namespace kernspect::cpu {
namespace {

class CpuQueue : public Queue {
 public:
  CpuQueue(UnreportedFaults& heir, exec::History* history)
      : heir_(heir), history_(history), worker_([this] { work(); }) {}
  CpuQueue(const CpuQueue&) = delete;
  CpuQueue& operator=(const CpuQueue&) = delete;

  ~CpuQueue() override {
    {
      const std::lock_guard lock(mutex_);
      is_closing_ = true;
    }
    changed_.notify_all();
    worker_.join();
    if (history_ != nullptr) history_->host_has_seen(clock_);
    faults_.move_to(heir_);
  }

  void submit(Submission submission) override {
    const std::lock_guard lock(mutex_);
    pending_.push_back({std::move(submission), history_ != nullptr ? history_->host_clock() : exec::Clock()});
    changed_.notify_all();
  }

  void wait() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return pending_.empty() && !is_running_; });
    if (history_ != nullptr) history_->host_has_seen(clock_);
    faults_.throw_next();
  }

 private:
  struct Pending {
    Submission submission;
    exec::Clock of_host;
  };

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return is_closing_ || !pending_.empty(); });
      if (pending_.empty()) return;
      std::optional<Pending> next = std::move(pending_.front());
      pending_.pop_front();
      is_running_ = true;
      lock.unlock();
      if (faults_.empty()) run(*next);
      next.reset();  // so that what it held is free by the time a wait returns
      lock.lock();
      is_running_ = false;
      changed_.notify_all();
    }
  }

  void run(Pending& next) {
    Submission& submission = next.submission;
    clock_.join(next.of_host);
    if (history_ != nullptr) submission.control.work = history_->begin(clock_);
    std::exception_ptr fault;
    try {
      submission.module().launch(submission.kernel->kernel, submission.shape, submission.arguments,
                                 submission.control);
    } catch (...) {
      fault = std::current_exception();
    }
    if (history_ != nullptr) clock_ = history_->end(submission.control.work);
    if (fault) faults_.add(std::move(fault));
  }

  UnreportedFaults& heir_;
  exec::History* history_;
  exec::Clock clock_;  // of its last launch
  UnreportedFaults faults_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> pending_;
  bool is_running_ = false;
  bool is_closing_ = false;
  std::thread worker_;  // last, since it starts at once
};

// A child of fork() has a copy of the queue, but not its thread. It can neither use that copy nor destroy it.
class OwnedQueue : public Queue {
 public:
  OwnedQueue(UnreportedFaults& heir, exec::History* history)
      : queue_(std::make_unique<CpuQueue>(heir, history)) {}
  OwnedQueue(const OwnedQueue&) = delete;
  OwnedQueue& operator=(const OwnedQueue&) = delete;

  ~OwnedQueue() override {
    if (generation_ != fork_generation()) std::ignore = queue_.release();
  }

  void submit(Submission submission) override { queue().submit(std::move(submission)); }
  void wait() override { queue().wait(); }

 private:
  Queue& queue() const {
    if (generation_ == fork_generation()) return *queue_;
    throw Error(
        ErrorCode::InvalidArgument, {},
        "this stream was created before fork(), and belongs to the parent; create another in the child");
  }

  const uint32_t generation_ = fork_generation();
  std::unique_ptr<Queue> queue_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(UnreportedFaults& heir, exec::History* history) {
  return std::make_unique<OwnedQueue>(heir, history);
}

}  // namespace kernspect::cpu
