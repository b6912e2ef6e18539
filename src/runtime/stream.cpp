#include "runtime/stream.hpp"

namespace kernspect {

void Submission::launch() const {
  if (shape.grid.volume() != 0) kernel->module->launch(kernel->kernel, shape, arguments, control);
}

Stream::Stream(std::shared_ptr<Device> device, std::optional<void*> native)
    : device_(std::move(device)),
      native_(native ? *native : device_->create_stream()),
      owns_native_(!native) {
  if (device_->gpu()) return;
  if (native) throw Error(ErrorCode::InvalidArgument, {}, "the CPU device cannot use a CUDA stream");
  worker_ = std::thread([this] { work(); });
}

Stream::~Stream() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  if (worker_.joinable()) worker_.join();
  if (owns_native_) device_->destroy_stream(native_);
}

void Stream::submit(Submission submission) {
  constexpr size_t kMostHeld = 64;
  if (submission.kernel->device != device_)
    throw Error(ErrorCode::InvalidArgument, {}, "the stream and the kernel belong to different devices");
  const bool is_native = !worker_.joinable();
  submission.control.stream = native_;
  if (is_native) submission.launch();
  // A GPU's buffers and modules wait for it before they go, so only scratch is held, to put that wait off.
  if (is_native && !submission.has_scratch) return;
  std::unique_lock lock(mutex_);
  pending_.push_back(std::move(submission));
  const bool holds_too_much = is_native && pending_.size() > kMostHeld;
  lock.unlock();
  changed_.notify_all();
  if (holds_too_much) synchronize();
}

void Stream::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_closing_ || !pending_.empty(); });
    if (pending_.empty()) return;
    // It stays in the queue while it runs, so that an empty queue means that all is done.
    const Submission& next = pending_.front();
    std::exception_ptr failure = failure_;
    lock.unlock();
    try {
      if (!failure) next.launch();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = std::move(failure);
    pending_.pop_front();
    changed_.notify_all();
  }
}

void Stream::synchronize() {
  std::unique_lock lock(mutex_);
  if (worker_.joinable()) {
    changed_.wait(lock, [this] { return pending_.empty(); });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return;
  }
  const std::deque<Submission> finished = std::exchange(pending_, {});
  lock.unlock();
  device_->synchronize(native_);
}

}  // namespace kernspect
