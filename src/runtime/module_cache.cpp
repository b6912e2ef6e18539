#include "runtime/module_cache.hpp"

#include <algorithm>
#include <filesystem>

namespace kernspect {
namespace {

std::string normal_path(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path resolved =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, failure), failure);
  return failure ? path : resolved.string();
}

Digest digest_of_code(const Image& image, const Config& config) {
  const Digest options{config.optimize ? 1U : 0U, config.max_registers.value_or(0)};
  return combine(digest_of(image.stored.text()), options);
}

}  // namespace

std::shared_ptr<const LoadedKernel> ModuleCache::load(const Binary& binary, std::string_view pattern,
                                                      const std::shared_ptr<Device>& device) {
  const Key request{combine(binary.digest(), digest_of(pattern)), device.get()};
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = kernels_.find(request); known != kernels_.end()) {
      known->second.module->last_use = ++clock_;
      ++statistics_.hits;
      return known->second.kernel;
    }
  }
  ChosenKernel chosen = binary.choose_kernel(std::string(pattern), device->gpu());
  const Key code{digest_of_code(*chosen.image, binary.config()), device.get()};
  const std::shared_ptr<ModuleEntry> entry = load_module(code, binary, *chosen.image, device);
  const std::shared_ptr<DeviceModule> module = entry->module.get();
  module->prepare(chosen.kernel);
  auto kernel = std::make_shared<const LoadedKernel>(
      LoadedKernel{std::move(chosen.kernel), device, module, std::move(chosen.warnings)});
  remember(request, combine(digest_of(binary.name()), digest_of(pattern)), code, {kernel, entry});
  return kernel;
}

// The first to ask does the loading, outside the lock, and the others wait for its result.
std::shared_ptr<ModuleCache::ModuleEntry> ModuleCache::load_module(const Key& key, const Binary& binary,
                                                                   const Image& image,
                                                                   const std::shared_ptr<Device>& device) {
  std::string path = normal_path(binary.name());
  std::promise<std::shared_ptr<DeviceModule>> promise;
  std::unique_lock lock(mutex_);
  const auto [place, is_new] = modules_.try_emplace(key);
  if (is_new)
    place->second =
        std::make_shared<ModuleEntry>(ModuleEntry{device, promise.get_future().share(), image.size});
  std::shared_ptr<ModuleEntry> entry = place->second;
  entry->paths.insert(std::move(path));
  entry->last_use = ++clock_;
  ++(is_new ? statistics_.misses : statistics_.hits);
  if (!is_new) return entry;
  statistics_.bytes += entry->bytes;
  lock.unlock();

  try {
    // A copy, so that the module does not depend on a mapping of the file.
    const Blob code = Blob::from_string(std::string(binary.content_of(image).text()));
    promise.set_value(device->load({code, image.kind, image_name(image, binary.name()),
                                    binary.config().optimize, binary.config().max_registers}));
  } catch (...) {
    drop_if([&entry](const ModuleEntry& each) { return &each == entry.get(); });
    promise.set_exception(std::current_exception());
  }
  return entry;
}

void ModuleCache::remember(const Key& request, Digest name, const Key& module, const KernelEntry& entry) {
  Dropped dropped;
  const std::lock_guard lock(mutex_);
  const auto place = modules_.find(module);
  if (place == modules_.end() || place->second != entry.module) return;  // it was dropped meanwhile
  // Each edit of a sidecar makes a new request, which takes the place of the last.
  kernels_.erase(std::exchange(entry.module->kernels[name], request));
  kernels_[request] = entry;
  while (statistics_.bytes > most_bytes_) {
    drop(std::ranges::min_element(modules_, {}, [](const auto& each) { return each.second->last_use; }),
         dropped);
    ++statistics_.evictions;
  }
}

void ModuleCache::drop(Modules::iterator entry, Dropped& dropped) {
  for (const auto& [name, request] : entry->second->kernels) kernels_.erase(request);
  statistics_.bytes -= entry->second->bytes;
  dropped.push_back(std::move(entry->second));
  modules_.erase(entry);
}

void ModuleCache::drop_if(const std::function<bool(const ModuleEntry&)>& condition) {
  Dropped dropped;
  const std::lock_guard lock(mutex_);
  for (auto next = modules_.begin(); next != modules_.end();) {
    const auto entry = next++;
    if (condition(*entry->second)) drop(entry, dropped);
  }
}

void ModuleCache::invalidate(const std::string& path) {
  drop_if([wanted = normal_path(path)](const ModuleEntry& entry) { return entry.paths.contains(wanted); });
}

void ModuleCache::clear() {
  drop_if([](const ModuleEntry&) { return true; });
}

CacheStatistics ModuleCache::statistics() const {
  const std::lock_guard lock(mutex_);
  CacheStatistics result = statistics_;
  result.modules = modules_.size();
  return result;
}

}  // namespace kernspect
