// Unloading may wait for a GPU, so each function here moves what it drops to a list of its own, which is
// destroyed only after the lock is released.
#include "runtime/module_cache.hpp"

#include <filesystem>

#include "base/file.hpp"

namespace kernspect {
namespace {

std::string normal_path(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(absolute_path(path), failure);
  return failure ? path : resolved.string();
}

}  // namespace

// Code grows while it is in use, as its kernels are compiled. So the pointer that is handed out has a deleter
// that tells the cache to measure it again, at the moment when the cache becomes the only reason to keep it.
std::shared_ptr<DeviceCode> ModuleCache::acquire(const std::shared_ptr<Device>& device,
                                                 const Request& request) {
  std::shared_ptr<DeviceCode> code = find_or_load(device, request);
  measure_again(*device, request.digest);
  DeviceCode* const pointer = code.get();
  const auto give_back = [code, cache = weak_from_this(), device, digest = request.digest,
                          is_transient = request.is_transient](DeviceCode*) {
    const std::shared_ptr<ModuleCache> self = cache.lock();
    if (!self) return;
    if (is_transient) {
      self->drop_key({digest, device.get()});
    } else {
      self->measure_again(*device, digest);
    }
  };
  return {pointer, give_back};
}

// The first to ask does the loading, outside the lock, and the others wait for its result.
std::shared_ptr<DeviceCode> ModuleCache::find_or_load(const std::shared_ptr<Device>& device,
                                                      const Request& request) {
  const Key key{request.digest, device.get()};
  std::string path = normal_path(request.path);
  std::promise<std::shared_ptr<DeviceCode>> promise;
  std::unique_lock lock(mutex_);
  const auto known = by_key_.find(key);
  const bool is_new = known == by_key_.end();
  if (is_new) {
    entries_.push_front({key, device, promise.get_future().share()});
    by_key_.emplace(key, entries_.begin());
    ++statistics_.misses;
  } else {
    entries_.splice(entries_.begin(), entries_, known->second);
    count_hit();
  }
  entries_.front().paths.insert(std::move(path));
  const std::shared_future<std::shared_ptr<DeviceCode>> code = entries_.front().code;
  lock.unlock();
  if (!is_new) return code.get();

  try {
    promise.set_value(device->load(request.read()));
  } catch (...) {
    drop_key(key);
    promise.set_exception(std::current_exception());
  }
  return code.get();
}

void ModuleCache::measure_again(const Device& device, Digest digest) {
  constexpr uint64_t kEntryBytes = 512;  // of our own records
  Entries dropped;
  const std::lock_guard lock(mutex_);
  const auto known = by_key_.find({digest, &device});
  if (known == by_key_.end()) return;
  Entry& entry = *known->second;
  if (entry.code.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  statistics_.bytes -= entry.bytes;
  entry.bytes = kEntryBytes + entry.code.get()->footprint();
  statistics_.bytes += entry.bytes;
  // One that is too large by itself would push all the others out, and then go too.
  if (entry.bytes > most_bytes_) drop(known->second, dropped);
  while (statistics_.bytes > most_bytes_) drop(std::prev(entries_.end()), dropped);
  statistics_.evictions += dropped.size();
}

void ModuleCache::drop(Entries::iterator entry, Entries& dropped) {
  statistics_.bytes -= entry->bytes;
  by_key_.erase(entry->key);
  dropped.splice(dropped.end(), entries_, entry);
}

void ModuleCache::drop_key(const Key& key) {
  Entries dropped;
  const std::lock_guard lock(mutex_);
  if (const auto known = by_key_.find(key); known != by_key_.end()) drop(known->second, dropped);
}

void ModuleCache::drop_if(const std::function<bool(const Entry&)>& condition) {
  Entries dropped;
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (condition(*entry)) drop(entry, dropped);
  }
}

void ModuleCache::invalidate(const std::string& path) {
  drop_if([wanted = normal_path(path)](const Entry& entry) { return entry.paths.contains(wanted); });
}

void ModuleCache::clear() {
  drop_if([](const Entry&) { return true; });
}

void ModuleCache::forget(const Device& device) {
  drop_if([&device](const Entry& entry) { return entry.device.get() == &device; });
}

CacheStatistics ModuleCache::statistics() const {
  const std::lock_guard lock(mutex_);
  CacheStatistics result = statistics_;
  result.hits = hits_;
  result.modules = entries_.size();
  return result;
}

}  // namespace kernspect
