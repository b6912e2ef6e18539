// Launches that run in order, while the caller goes on.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "runtime/launch_check.hpp"
#include "runtime/loaded_kernel.hpp"

namespace kernspect {

// A checked launch, with all that must live until it has finished.
struct Submission {
  std::shared_ptr<const LoadedKernel> kernel;
  LaunchShape shape;
  std::vector<uint8_t> arguments;
  LaunchControl control;
  std::vector<std::shared_ptr<const DeviceBuffer>> buffers;
  bool has_scratch = false;  // a buffer that nothing else owns

  void launch() const;
};

// On a GPU this is the driver's stream. The CPU device has none, so a thread of ours stands in.
// Safe to share between threads.
class Stream {
 public:
  // `native` is the caller's own CUstream, which may be null for the default one.
  Stream(std::shared_ptr<Device> device, std::optional<void*> native);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Waits for what has been submitted.
  ~Stream();

  void submit(Submission submission);

  // Throws the first failure since the last call. The launches after a failed one are skipped.
  void synchronize();

 private:
  void work();

  std::shared_ptr<Device> device_;
  void* native_;
  bool owns_native_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Submission> pending_;
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::thread worker_;
};

}  // namespace kernspect
