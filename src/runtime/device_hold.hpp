// A cache and an open binary both keep things for a device, and those keep the device alive. Once the user
// has released the device, nobody can ask for them again, so they must go. DeviceHold stands for the user's
// hold on a device, and tells its keepers when that ends. Kernels and buffers that are in use hold the device
// itself.
#pragma once

#include <mutex>
#include <set>

#include "runtime/device.hpp"

namespace kernspect {

class DeviceKeeper {
 public:
  virtual ~DeviceKeeper() = default;

  // Lets go of all that it keeps for `device`.
  virtual void forget(const Device& device) = 0;
};

// Safe to share between threads.
class DeviceHold {
 public:
  explicit DeviceHold(std::shared_ptr<Device> device) : device_(std::move(device)) {}
  DeviceHold(const DeviceHold&) = delete;
  DeviceHold& operator=(const DeviceHold&) = delete;

  ~DeviceHold() {
    for (const std::weak_ptr<DeviceKeeper>& each : keepers_) {
      if (const std::shared_ptr<DeviceKeeper> keeper = each.lock()) keeper->forget(*device_);
    }
  }

  const std::shared_ptr<Device>& device() const { return device_; }

  void add_keeper(const std::weak_ptr<DeviceKeeper>& keeper) {
    const std::lock_guard lock(mutex_);
    // Sweeping whenever the set has doubled costs a constant time for each keeper.
    if (keepers_.size() >= next_sweep_) {
      std::erase_if(keepers_, [](const std::weak_ptr<DeviceKeeper>& each) { return each.expired(); });
      next_sweep_ = 2 * keepers_.size() + 1;
    }
    keepers_.insert(keeper);
  }

 private:
  std::shared_ptr<Device> device_;
  std::mutex mutex_;
  std::set<std::weak_ptr<DeviceKeeper>, std::owner_less<>> keepers_;
  size_t next_sweep_ = 0;
};

}  // namespace kernspect
