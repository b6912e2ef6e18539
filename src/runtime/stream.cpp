#include "runtime/stream.hpp"

namespace kernspect {

Copy check_copy(BufferPlace to, BufferPlace from) {
  if (to.device != from.device)
    throw Error(ErrorCode::InvalidArgument, {}, "the two buffers of a copy belong to different devices");
  if (to.range.size != from.range.size) {
    throw Error(ErrorCode::InvalidArgument, {},
                "a copy of {} bytes cannot fill a buffer of {}; copy between views of one size",
                from.range.size, to.range.size);
  }
  if (to.range.address < from.range.address + from.range.size &&
      from.range.address < to.range.address + to.range.size)
    throw Error(ErrorCode::InvalidArgument, {}, "the two sides of a copy overlap");
  return {std::move(to), std::move(from)};
}

std::shared_ptr<Marker> Event::marker() const {
  const std::lock_guard lock(mutex_);
  return marker_;
}

bool Event::is_done() const {
  const std::shared_ptr<Marker> latest = marker();
  return !latest || latest->is_reached();
}

void Event::synchronize() const {
  if (const std::shared_ptr<Marker> latest = marker()) latest->wait();
}

double Event::milliseconds_since(const Event& earlier) const {
  const std::shared_ptr<Marker> start = earlier.marker();
  const std::shared_ptr<Marker> end = marker();
  if (device_ != earlier.device_)
    throw Error(ErrorCode::InvalidArgument, {}, "the two events belong to different devices");
  if (!start || !end)
    throw Error(ErrorCode::InvalidArgument, {}, "an event that has not been recorded has no time");
  start->wait();
  end->wait();
  return end->milliseconds_since(*start);
}

void Stream::require_own(const Device* device, std::string_view owner) const {
  if (device != device_.get())
    throw Error(ErrorCode::InvalidArgument, {}, "the stream and the {} belong to different devices", owner);
}

void Stream::submit(Submission submission) {
  require_own(&submission.kernel->device(), "kernel");
  if (submission.shape.grid.volume() != 0) queue_->submit(std::move(submission));
}

void Stream::copy(Copy copy) {
  require_own(copy.to.device, "buffer");
  if (copy.to.range.size != 0) queue_->copy(std::move(copy));
}

void Stream::record(Event& event) {
  require_own(event.device_.get(), "event");
  const std::lock_guard lock(event.mutex_);
  event.marker_ = queue_->mark();
}

void Stream::wait_for(const Event& event) {
  require_own(event.device_.get(), "event");
  if (std::shared_ptr<Marker> marker = event.marker()) queue_->follow(std::move(marker));
}

void Stream::synchronize() {
  queue_->wait();
  device_->unreported_faults().throw_next();
}

}  // namespace kernspect
