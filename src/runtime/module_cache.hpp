// Loads each image's code once for each device and set of options, whatever file it came from.
//
// It holds code and never variables, so nothing that it keeps or drops can change a result.
#pragma once

#include <future>
#include <list>

#include "runtime/device_hold.hpp"

namespace kernspect {

struct CacheStatistics {
  uint64_t hits = 0;  // requests that were served without loading any code
  uint64_t misses = 0;
  uint64_t evictions = 0;
  uint64_t modules = 0;
  uint64_t bytes = 0;
};

// Safe to share between threads. Code that has been handed out outlives its eviction.
// Requires: a shared_ptr owns it.
class ModuleCache : public DeviceKeeper, public std::enable_shared_from_this<ModuleCache> {
 public:
  static constexpr uint64_t kDefaultBytes = uint64_t{256} << 20;

  // `most_bytes` bounds the memory that the code takes, compiled forms included. The least recently used code
  // goes first.
  explicit ModuleCache(uint64_t most_bytes = kDefaultBytes) : most_bytes_(most_bytes) {}

  struct Request {
    Digest digest;              // of the image and the options
    std::string path;           // that the image is from
    bool is_transient = false;  // it is one version of a watched file, so it is kept only while it is in use
    std::function<ImageToLoad()> read;
  };

  // Returns the code for a request, and calls its `read` only if that code is not here yet.
  std::shared_ptr<DeviceCode> acquire(const std::shared_ptr<Device>& device, const Request& request);

  // Counts what the code has grown by, as it does when a kernel is prepared.
  void measure_again(const Device& device, Digest digest);

  // Counts a request that the caller could serve from a module that it had already.
  void count_hit() { ++hits_; }

  // Forgets the modules that were loaded from exactly `path`.
  void invalidate(const std::string& path);
  void clear();
  void forget(const Device& device) override;

  CacheStatistics statistics() const;

 private:
  using Key = std::pair<Digest, const Device*>;

  struct Entry {
    Key key;
    std::shared_ptr<Device> device;  // so that its address is not reused while it is in a key
    std::shared_future<std::shared_ptr<DeviceCode>> code;
    uint64_t bytes = 0;  // 0 until the code is loaded
    std::set<std::string> paths = {};
  };

  using Entries = std::list<Entry>;

  std::shared_ptr<DeviceCode> find_or_load(const std::shared_ptr<Device>& device, const Request& request);
  void drop(Entries::iterator entry, Entries& dropped);
  void drop_key(const Key& key);
  void drop_if(const std::function<bool(const Entry&)>& condition);

  uint64_t most_bytes_;
  mutable std::mutex mutex_;
  Entries entries_;  // the most recently used first
  std::map<Key, Entries::iterator> by_key_;
  CacheStatistics statistics_;
  std::atomic<uint64_t> hits_ = 0;
};

}  // namespace kernspect
