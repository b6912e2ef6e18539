#include "devices/cuda/cuda_queue.hpp"

#include <deque>
#include <mutex>

#include "devices/cuda/cuda_module.hpp"

namespace kernspect::cuda {
namespace {

// The driver lets an event be destroyed while streams still wait for it.
class CudaMarker : public Marker {
 public:
  explicit CudaMarker(std::shared_ptr<const Context> context) : context_(std::move(context)) {
    const Context::Scope scope(*context_);
    check(api_.cuEventCreate(&event_, 0), "create an event");
  }

  CudaMarker(const CudaMarker&) = delete;
  CudaMarker& operator=(const CudaMarker&) = delete;

  ~CudaMarker() override {
    const Context::Scope scope(*context_);
    api_.cuEventDestroy(event_);
  }

  Handle event() const { return event_; }

  bool is_reached() override {
    const Context::Scope scope(*context_);
    const Result result = api_.cuEventQuery(event_);
    if (result != kNotReady) check(result, "finish the GPU's work");
    return result == kSuccess;
  }

  void wait() override {
    const Context::Scope scope(*context_);
    check(api_.cuEventSynchronize(event_), "finish the GPU's work");
  }

  double milliseconds_since(const Marker& earlier) const override {
    const Context::Scope scope(*context_);
    float elapsed = 0;
    check(api_.cuEventElapsedTime(&elapsed, static_cast<const CudaMarker&>(earlier).event_, event_),
          "time two events");
    return elapsed;
  }

 private:
  const Driver& api_ = Context::api();
  std::shared_ptr<const Context> context_;
  Handle event_ = nullptr;
};

class CudaQueue : public Queue {
 public:
  CudaQueue(std::shared_ptr<const Context> context, std::optional<void*> native)
      : context_(std::move(context)), stream_(native.value_or(nullptr)), is_ours_(!native) {
    const Context::Scope scope(*context_);
    if (is_ours_) check(api_.cuStreamCreate(&stream_, 0), "create a stream");
  }

  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;

  ~CudaQueue() override {
    if (!is_ours_) return;
    const Context::Scope scope(*context_);
    context_->keep_failure(api_.cuStreamSynchronize(stream_));
    api_.cuStreamDestroy(stream_);
  }

  void submit(Submission submission) override {
    constexpr size_t kMostHeld = 64;
    launch_on_stream(submission.module(), stream_, submission.kernel->kernel, submission.shape,
                     submission.arguments.bytes);
    // Releasing a GPU's buffer or module waits for the GPU, so nothing need be held for safety. But scratch
    // memory would be released right here, and make this launch wait. So it is held until a later wait.
    if (!submission.owns_memory) return;
    std::unique_lock lock(mutex_);
    held_.push_back(std::move(submission));
    const bool holds_too_much = held_.size() > kMostHeld;
    lock.unlock();
    if (holds_too_much) wait();
  }

  void copy(Copy copy) override {
    const Context::Scope scope(*context_);
    check(api_.cuMemcpyAsync(copy.to.range.address, copy.from.range.address, copy.to.range.size, stream_),
          "copy on the GPU");
  }

  std::shared_ptr<Marker> mark() override {
    auto marker = std::make_shared<CudaMarker>(context_);
    const Context::Scope scope(*context_);
    check(api_.cuEventRecord(marker->event(), stream_), "record an event");
    return marker;
  }

  void follow(std::shared_ptr<Marker> marker) override {
    const Context::Scope scope(*context_);
    check(api_.cuStreamWaitEvent(stream_, static_cast<CudaMarker&>(*marker).event(), 0), "wait for an event");
  }

  void wait() override {
    std::unique_lock lock(mutex_);
    const std::deque<Submission> finished = std::exchange(held_, {});
    lock.unlock();
    const Context::Scope scope(*context_);
    check(api_.cuStreamSynchronize(stream_), "finish the GPU's work");
  }

 private:
  const Driver& api_ = Context::api();
  std::shared_ptr<const Context> context_;
  Handle stream_;
  bool is_ours_;
  std::mutex mutex_;
  std::deque<Submission> held_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(std::shared_ptr<const Context> context, std::optional<void*> native) {
  return std::make_unique<CudaQueue>(std::move(context), native);
}

}  // namespace kernspect::cuda
