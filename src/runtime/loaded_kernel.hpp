// Modules and kernels that are ready on one device, and the slots through which handles follow a reload.
//
// A loaded module or kernel is one version, and never changes. A slot holds the newest good version. A launch
// takes the version that is in the slot and keeps it until it is done, so a reload never waits for a kernel.
#pragma once

#include <mutex>

#include "base/error.hpp"
#include "runtime/device.hpp"

namespace kernspect {

struct LoadedModule {
  std::shared_ptr<Device> device;
  Digest digest;  // of its image and options
  std::shared_ptr<DeviceCode> code;
  std::unique_ptr<DeviceModule> module;
};

// Guards all the slots of one binary on one device, so that a reload changes them together.
using ReloadGate = std::shared_ptr<std::mutex>;

// Holds the newest version of one module. `gate` guards all the other members.
struct ModuleSlot {
  const ReloadGate gate;
  std::shared_ptr<const LoadedModule> current;  // null once a reload has left no such module
  std::vector<ModuleVariable> variables = {};   // of `current`, with their types
  mutable std::shared_ptr<const std::vector<HeldBuffer>> held = {};
};

struct LoadedKernel {
  Kernel kernel;
  std::shared_ptr<const LoadedModule> module;
  std::shared_ptr<const ModuleSlot> module_slot;
  Diagnostics warnings;

  Device& device() const { return *module->device; }
};

// Holds the newest good version of one kernel.
class KernelSlot : public std::enable_shared_from_this<KernelSlot> {
 public:
  using Check = std::function<void(const LoadedKernel&)>;

  KernelSlot(ReloadGate gate, std::shared_ptr<const LoadedKernel> first)
      : gate_(std::move(gate)), device_(first->module->device), current_(std::move(first)) {}

  // Makes a slot that holds whatever `followed` does, but refuses each version for which `check` throws. That
  // is how a binding notices that it is stale. The check runs under the gate.
  KernelSlot(std::shared_ptr<const KernelSlot> followed, Check check)
      : gate_(followed->gate_),
        device_(followed->device_),
        followed_(std::move(followed)),
        check_(std::move(check)) {}

  bool is_checked() const { return followed_ != nullptr; }

  const std::shared_ptr<Device>& device() const { return device_; }

  // Locks the gate. No reload can finish while the result is held.
  std::unique_lock<std::mutex> hold() const { return std::unique_lock(*gate_); }

  std::shared_ptr<const LoadedKernel> current() const { return current(hold()); }

  std::shared_ptr<const LoadedKernel> current(const std::unique_lock<std::mutex>& held) const {
    assert(held.mutex() == gate_.get() && held.owns_lock());
    if (!followed_) return current_;
    std::shared_ptr<const LoadedKernel> version = followed_->current(held);
    if (passed_.lock() != version) {
      check_(*version);
      passed_ = version;
    }
    return version;
  }

  // Leaves the old version in `other`. Requires: the gate is held.
  void swap(std::shared_ptr<const LoadedKernel>& other) { current_.swap(other); }

  // For the C API, whose handle is the slot itself so that handing one out allocates nothing. A slot stays
  // alive from each `pin` until a matching `unpin`.
  static KernelSlot* pin(const std::shared_ptr<KernelSlot>& slot) {
    const std::lock_guard lock(slot->pin_mutex_);
    if (slot->pins_++ == 0) slot->self_ = slot;
    return slot.get();
  }

  void unpin() {
    std::shared_ptr<KernelSlot> last;
    const std::lock_guard lock(pin_mutex_);
    if (--pins_ == 0) last = std::move(self_);
  }

 private:
  ReloadGate gate_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<const LoadedKernel> current_;  // null in a slot that follows another

  std::shared_ptr<const KernelSlot> followed_;
  Check check_;
  mutable std::weak_ptr<const LoadedKernel> passed_;  // the last version that passed the check

  std::mutex pin_mutex_;
  size_t pins_ = 0;
  std::shared_ptr<KernelSlot> self_;
};

}  // namespace kernspect
