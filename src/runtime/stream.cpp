#include "runtime/stream.hpp"

namespace kernspect {

void Stream::submit(Submission submission) {
  if (&submission.kernel->device() != device_.get())
    throw Error(ErrorCode::InvalidArgument, {}, "the stream and the kernel belong to different devices");
  if (submission.shape.grid.volume() != 0) queue_->submit(std::move(submission));
}

void Stream::synchronize() {
  queue_->wait();
  device_->unreported_faults().throw_next();
}

}  // namespace kernspect
