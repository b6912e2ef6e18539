// Launches and copies that run in order while the caller goes on, and the events that order two such streams.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/loaded_kernel.hpp"

namespace kernspect {

// A checked launch, with all that must live until it has finished.
struct Submission {
  std::shared_ptr<const LoadedKernel> kernel;
  LaunchShape shape;
  PackedArguments arguments;
  LaunchControl control;
  std::vector<std::shared_ptr<const void>> memory;
  bool owns_memory = false;  // true if it alone holds some of `memory`, such as scratch

  DeviceModule& module() const { return *kernel->module->module; }
};

// A copy between two places of one size on one device, which do not overlap.
struct Copy {
  BufferPlace to;
  BufferPlace from;
};

// Returns the two places as a Copy, or throws InvalidArgument if they cannot be one.
Copy check_copy(BufferPlace to, BufferPlace from);

// The point that a queue had come to at one moment. Safe to share between threads.
class Marker {
 public:
  virtual ~Marker() = default;

  // is_reached() and wait() throw if work before the marker has failed, and its queue had not yet reported
  // that.
  virtual bool is_reached() = 0;
  virtual void wait() = 0;

  // Requires: both have been reached, and are of one device.
  virtual double milliseconds_since(const Marker& earlier) const = 0;
};

// A device's side of a stream. Destroying one waits for it, unless the caller lent it, and leaves any fault
// with the device's unreported ones. Safe to share between threads.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void submit(Submission submission) = 0;
  virtual void copy(Copy copy) = 0;
  virtual std::shared_ptr<Marker> mark() = 0;

  // Later work starts only once the marker, which is of the same device, has been reached.
  virtual void follow(std::shared_ptr<Marker> marker) = 0;

  // Throws the first failure since the last call. The launches after a failed one are skipped.
  virtual void wait() = 0;
};

// A marker that can be recorded again, as CUDA's events can. Safe to share between threads.
class Event {
 public:
  explicit Event(std::shared_ptr<Device> device) : device_(std::move(device)) {}

  // An event that has never been recorded counts as done.
  bool is_done() const;
  void synchronize() const;

  // Waits for both events, and returns the time between them.
  double milliseconds_since(const Event& earlier) const;

 private:
  friend class Stream;

  std::shared_ptr<Marker> marker() const;

  std::shared_ptr<Device> device_;
  mutable std::mutex mutex_;
  std::shared_ptr<Marker> marker_;
};

class Stream {
 public:
  Stream(std::shared_ptr<Device> device, std::optional<void*> native)
      : device_(std::move(device)), queue_(device_->create_queue(native)) {}

  void submit(Submission submission);
  void copy(Copy copy);
  void record(Event& event);
  void wait_for(const Event& event);

  // Waits, and throws the first failure of this stream, or else of one that was released without a wait.
  void synchronize();

 private:
  void require_own(const Device* device, std::string_view owner) const;

  std::shared_ptr<Device> device_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace kernspect
