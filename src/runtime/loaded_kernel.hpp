// A kernel that is ready to launch on one device.
#pragma once

#include <mutex>

#include "runtime/device.hpp"

namespace kernspect {

struct LoadedKernel {
  Kernel kernel;
  std::shared_ptr<Device> device;
  std::shared_ptr<DeviceModule> module;
  Diagnostics warnings;
};

// The newest good version of a kernel. A launch takes one version and keeps it until it is done.
class KernelSlot {
 public:
  explicit KernelSlot(std::shared_ptr<const LoadedKernel> first) : current_(std::move(first)) {}

  std::shared_ptr<const LoadedKernel> current() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  void replace(std::shared_ptr<const LoadedKernel> next) {
    const std::lock_guard lock(mutex_);
    current_.swap(next);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const LoadedKernel> current_;
};

}  // namespace kernspect
