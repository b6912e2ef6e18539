#include "devices/cpu/cpu_queue.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

#include <future>
#include <variant>
#include "base/error.hpp"
#include "base/process.hpp"

namespace kernspect::cpu {
namespace {

void require_same_process(uint32_t generation, std::string_view what) {
  if (generation == fork_generation()) return;
  throw Error(ErrorCode::InvalidArgument, {},
              "this {} before fork(), and belongs to the parent; create another in the child", what);
}

// How things stood when a queue reached a marker.
struct Arrival {
  std::chrono::steady_clock::time_point time;
  exec::Clock clock;
  std::exception_ptr fault;
};

class CpuMarker : public Marker {
 public:
  CpuMarker(std::shared_future<Arrival> arrival, exec::History* history)
      : arrival_(std::move(arrival)), history_(history) {}

  const Arrival& arrival() const { return arrival_.get(); }

  bool is_reached() override {
    require_same_process(generation_, "event was recorded");
    if (arrival_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    wait();
    return true;
  }

  void wait() override {
    require_same_process(generation_, "event was recorded");
    const Arrival& reached = arrival();
    if (history_ != nullptr) history_->host_has_seen(reached.clock);
    if (reached.fault) std::rethrow_exception(reached.fault);
  }

  double milliseconds_since(const Marker& earlier) const override {
    const auto elapsed = arrival().time - static_cast<const CpuMarker&>(earlier).arrival().time;
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

 private:
  const uint32_t generation_ = fork_generation();
  std::shared_future<Arrival> arrival_;
  exec::History* history_;
};

class CpuQueue : public Queue {
 public:
  CpuQueue(UnreportedFaults& heir, exec::History* history, Copier copier)
      : heir_(heir), history_(history), copier_(std::move(copier)), worker_([this] { work(); }) {}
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

  void submit(Submission submission) override { add(std::move(submission)); }
  void copy(Copy copy) override { add(std::move(copy)); }
  void follow(std::shared_ptr<Marker> marker) override { add(std::static_pointer_cast<CpuMarker>(marker)); }

  std::shared_ptr<Marker> mark() override {
    std::promise<Arrival> arrival;
    auto marker = std::make_shared<CpuMarker>(arrival.get_future(), history_);
    add(std::move(arrival));
    return marker;
  }

  void wait() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return pending_.empty() && !is_running_; });
    if (history_ != nullptr) history_->host_has_seen(clock_);
    faults_.throw_next();
  }

 private:
  using Command = std::variant<Submission, Copy, std::promise<Arrival>, std::shared_ptr<CpuMarker>>;

  struct Pending {
    Command command;
    exec::Clock of_host;
  };

  void add(Command command) {
    const std::lock_guard lock(mutex_);
    pending_.push_back({std::move(command), history_ != nullptr ? history_->host_clock() : exec::Clock()});
    changed_.notify_all();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return is_closing_ || !pending_.empty(); });
      if (pending_.empty()) return;
      std::optional<Pending> next = std::move(pending_.front());
      pending_.pop_front();
      is_running_ = true;
      lock.unlock();
      if (faults_.empty()) failure_ = nullptr;
      clock_.join(next->of_host);
      std::visit([this](auto& command) { run(command); }, next->command);
      next.reset();  // so that what it held is free by the time a wait returns
      lock.lock();
      is_running_ = false;
      changed_.notify_all();
    }
  }

  void run(Submission& launch) {
    attempt([&launch](const exec::WorkPtr& work) {
      launch.control.work = work;
      launch.module().launch(launch.kernel->kernel, launch.shape, launch.arguments, launch.control);
    });
  }

  void run(const Copy& copy) {
    attempt([&](const exec::WorkPtr& work) { copier_(copy, work); });
  }

  void run(std::promise<Arrival>& arrival) {
    arrival.set_value({std::chrono::steady_clock::now(), clock_, failure_});
  }

  // Waits for another stream's marker. What comes next depends on that stream's results, so its failure is
  // this one's too.
  void run(const std::shared_ptr<CpuMarker>& marker) {
    const Arrival& arrival = marker->arrival();
    clock_.join(arrival.clock);
    if (!arrival.fault || failure_) return;
    failure_ = arrival.fault;
    faults_.add(failure_);
  }

  void attempt(const std::function<void(const exec::WorkPtr&)>& action) {
    if (failure_) return;
    const exec::WorkPtr work = history_ != nullptr ? history_->begin(clock_) : nullptr;
    try {
      action(work);
    } catch (...) {
      failure_ = std::current_exception();
    }
    if (history_ != nullptr) clock_ = history_->end(work);
    if (failure_) faults_.add(failure_);
  }

  UnreportedFaults& heir_;
  exec::History* history_;
  Copier copier_;
  exec::Clock clock_;           // the clock of its last command
  std::exception_ptr failure_;  // a failure that no wait has reported yet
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
  explicit OwnedQueue(std::unique_ptr<Queue> queue) : queue_(std::move(queue)) {}
  OwnedQueue(const OwnedQueue&) = delete;
  OwnedQueue& operator=(const OwnedQueue&) = delete;

  ~OwnedQueue() override {
    if (generation_ != fork_generation()) std::ignore = queue_.release();
  }

  void submit(Submission submission) override { queue().submit(std::move(submission)); }
  void copy(Copy copy) override { queue().copy(std::move(copy)); }
  std::shared_ptr<Marker> mark() override { return queue().mark(); }
  void follow(std::shared_ptr<Marker> marker) override { queue().follow(std::move(marker)); }
  void wait() override { queue().wait(); }

 private:
  Queue& queue() const {
    require_same_process(generation_, "stream was created");
    return *queue_;
  }

  const uint32_t generation_ = fork_generation();
  std::unique_ptr<Queue> queue_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(UnreportedFaults& heir, exec::History* history, Copier copier) {
  return std::make_unique<OwnedQueue>(std::make_unique<CpuQueue>(heir, history, std::move(copier)));
}

}  // namespace kernspect::cpu
