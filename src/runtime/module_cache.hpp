// Loads each image once for each device and set of options, whatever file it came from.
#pragma once

#include <future>
#include <set>

#include "loader/binary.hpp"
#include "runtime/loaded_kernel.hpp"

namespace kernspect {

struct CacheStatistics {
  uint64_t hits = 0;  // requests that needed no module to be loaded
  uint64_t misses = 0;
  uint64_t evictions = 0;
  uint64_t modules = 0;
  uint64_t bytes = 0;
};

// Safe to share between threads. A kernel that has been handed out outlives its eviction.
class ModuleCache {
 public:
  static constexpr uint64_t kDefaultBytes = uint64_t{256} << 20;

  // The bound is on the images' uncompressed sizes. The least recently used go first.
  explicit ModuleCache(uint64_t most_bytes = kDefaultBytes) : most_bytes_(most_bytes) {}

  // A repeated request allocates nothing.
  std::shared_ptr<const LoadedKernel> load(const Binary& binary, std::string_view pattern,
                                           const std::shared_ptr<Device>& device);

  // Forgets the modules that were loaded from exactly `path`.
  void invalidate(const std::string& path);
  void clear();

  CacheStatistics statistics() const;

 private:
  using Key = std::pair<Digest, const Device*>;

  struct ModuleEntry {
    std::shared_ptr<Device> device;  // so that its address is not reused while it is in a key
    std::shared_future<std::shared_ptr<DeviceModule>> module;
    uint64_t bytes = 0;
    uint64_t last_use = 0;
    std::set<std::string> paths = {};
    std::map<Digest, Key> kernels = {};  // the newest request for each name, into kernels_
  };

  struct KernelEntry {
    std::shared_ptr<const LoadedKernel> kernel;
    std::shared_ptr<ModuleEntry> module;
  };

  using Modules = std::map<Key, std::shared_ptr<ModuleEntry>>;

  // Unloading may wait for a GPU, so what is dropped is destroyed only after the lock is released.
  using Dropped = std::vector<std::shared_ptr<const void>>;

  std::shared_ptr<ModuleEntry> load_module(const Key& key, const Binary& binary, const Image& image,
                                           const std::shared_ptr<Device>& device);
  void remember(const Key& request, Digest name, const Key& module, const KernelEntry& entry);
  void drop(Modules::iterator entry, Dropped& dropped);
  void drop_if(const std::function<bool(const ModuleEntry&)>& condition);

  uint64_t most_bytes_;
  mutable std::mutex mutex_;
  Modules modules_;
  std::map<Key, KernelEntry> kernels_;
  CacheStatistics statistics_;
  uint64_t clock_ = 0;
};

}  // namespace kernspect
