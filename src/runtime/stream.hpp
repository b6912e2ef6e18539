// Launches that run in order, while the caller goes on.
#pragma once

#include "runtime/loaded_kernel.hpp"

namespace kernspect {

// A checked launch, with all that must live until it has finished.
struct Submission {
  std::shared_ptr<const LoadedKernel> kernel;
  LaunchShape shape;
  PackedArguments arguments;
  LaunchControl control;
  std::vector<std::shared_ptr<const void>> memory;
  bool owns_memory = false;  // that nothing else does, such as scratch

  DeviceModule& module() const { return *kernel->module->module; }
};

// A device's side of a stream. Destroying one waits for it, unless the caller lent it, and leaves any fault
// with the device's unreported ones. Safe to share between threads.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void submit(Submission submission) = 0;

  // Throws the first failure since the last call. The launches after a failed one are skipped.
  virtual void wait() = 0;
};

class Stream {
 public:
  Stream(std::shared_ptr<Device> device, std::optional<void*> native)
      : device_(std::move(device)), queue_(device_->create_queue(native)) {}

  void submit(Submission submission);

  // Waits, and throws the first failure of this stream, or else of one that was released without a wait.
  void synchronize();

 private:
  std::shared_ptr<Device> device_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace kernspect
