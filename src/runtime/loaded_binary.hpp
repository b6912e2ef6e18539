// What the user opened, on one device. It owns the modules, and so the variables: two kernels of one image
// see the same ones for as long as it lives, and two openings of one file never do.
//
// A reload is a transaction. All that can fail is done beside the old version, which goes on running. Only
// then are the variables handed on and the slots switched, together, under the gate.
#pragma once

#include "loader/binary.hpp"
#include "report/diff.hpp"
#include "runtime/loaded_kernel.hpp"
#include "runtime/module_cache.hpp"

namespace kernspect {

struct Reloaded {
  std::vector<Change> changes;  // of the kernels that are in use, and of the variables of their modules
  Diagnostics warnings;
};

// Safe to share between threads. The slots that it gives out outlive it.
class LoadedBinary {
 public:
  // With `is_watched`, the cache keeps the binary's code only while that is in use, since an old version of a
  // watched file is not asked for again.
  LoadedBinary(std::shared_ptr<const Binary> binary, DeviceHold& device, std::shared_ptr<ModuleCache> cache,
               bool is_watched = false);

  // Returns the slot of the kernel that `pattern` names, and loads it if need be. A repeated request
  // allocates nothing.
  std::shared_ptr<KernelSlot> kernel(std::string_view pattern);

  // Moves every slot that is still in use to `next`, or throws and changes nothing.
  Reloaded replace(std::shared_ptr<const Binary> next);

 private:
  struct OwnedModule {
    std::shared_ptr<ModuleSlot> slot;
    std::shared_ptr<const LoadedModule> loaded;  // the slot's current one, to be read without the gate
    std::string anchor;  // one of its kernels, by which its image is found again after a reload
    std::vector<ModuleVariable> variables;  // a copy of the slot's, for the same reason
  };

  class Succession;

  std::shared_ptr<const LoadedModule> load_module(const Binary& binary, const Image& image,
                                                  const std::shared_ptr<const LoadedModule>& predecessor,
                                                  const std::set<std::string>& afresh) const;
  std::vector<ModuleVariable> variables_around(const Binary& binary, const Image& image) const;
  const OwnedModule& module_of(const LoadedKernel& kernel) const;
  std::shared_ptr<const LoadedKernel> prepare(ChosenKernel chosen, const OwnedModule& module) const;

  std::shared_ptr<Device> device_;
  std::shared_ptr<ModuleCache> cache_;
  bool is_watched_;
  ReloadGate gate_ = std::make_shared<std::mutex>();

  std::mutex mutex_;  // for all that follows
  std::shared_ptr<const Binary> binary_;
  std::multimap<uint32_t, OwnedModule> modules_;  // by image; several where a reload has merged images
  std::map<std::string, std::shared_ptr<KernelSlot>, std::less<>> kernels_;  // by pattern
};

// An opened binary, with what has been loaded from it on each device. Requires: a shared_ptr owns it.
class OpenBinary : public DeviceKeeper, public std::enable_shared_from_this<OpenBinary> {
 public:
  OpenBinary(Binary binary, std::shared_ptr<ModuleCache> cache)
      : binary_(std::make_shared<const Binary>(std::move(binary))), cache_(std::move(cache)) {}

  const Binary& binary() const { return *binary_; }

  std::shared_ptr<KernelSlot> kernel(DeviceHold& device, std::string_view pattern);
  void forget(const Device& device) override;

 private:
  std::shared_ptr<const Binary> binary_;
  std::shared_ptr<ModuleCache> cache_;
  std::mutex mutex_;
  std::map<const Device*, std::unique_ptr<LoadedBinary>> on_devices_;
};

}  // namespace kernspect
