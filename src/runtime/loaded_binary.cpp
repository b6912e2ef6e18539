#include "runtime/loaded_binary.hpp"

#include <algorithm>

#include "loader/open_image.hpp"
#include "model/cpp_name.hpp"

namespace kernspect {
namespace {

Digest digest_of_code(std::span<const Image* const> images, const Config& config) {
  Digest digest{config.optimize ? 1U : 0U, config.max_registers.value_or(0)};
  for (const Image* image : images) digest = combine(digest_of(image->stored.text()), digest);
  return digest;
}

// Images that are linked into one module share its variables, so they are all filed under the first.
uint32_t module_key(const Binary& binary, const Image& image, const Device& device) {
  return binary.module_around(image, device.demand()).front()->index;
}

void add_new_warnings(const Diagnostics& more, Diagnostics& warnings, std::set<std::string>& seen) {
  for (const Diagnostic& warning : more) {
    if (seen.insert(to_string(warning)).second) warnings.push_back(warning);
  }
}

// Adds each change of a variable to `changes`, and returns the variables that must start afresh. Those
// include any whose type has changed. With the same name, size and initialiser it would otherwise keep its
// bytes, which are nonsense in the new type.
std::set<std::string> report_variables(const std::vector<ModuleVariable>& old,
                                       const std::vector<ModuleVariable>& now, std::vector<Change>& changes) {
  std::map<std::string_view, std::vector<Change>> by_symbol;
  const std::vector<Change> found = compare_variables(old, now);
  for (const Change& change : found) by_symbol[change.kernel].push_back(change);
  std::map<std::string, const ModuleVariable*> successors;
  for (const ModuleVariable& variable : now) successors.emplace(without_hashes(variable.name), &variable);
  std::set<std::string> afresh;
  for (const ModuleVariable& variable : old) {
    const auto successor = successors.find(without_hashes(variable.name));
    if (successor == successors.end()) continue;
    std::vector<Change>& own = by_symbol[variable.name];
    const bool is_retyped = std::ranges::any_of(own, &Change::is_breaking);
    if (!is_retyped && keeps_value(variable, *successor->second)) continue;
    afresh.insert(variable.name);
    std::string_view cause = variable.name != successor->second->name ? "symbol" : "initial value";
    if (is_retyped) cause = "type";
    own.push_back({.kind = "variable_reset",
                   .message = fmt::format("it starts afresh, because its {} changed", cause),
                   .kernel = variable.name,
                   .is_of_variable = true});
  }
  for (auto& [symbol, own] : by_symbol) std::ranges::move(own, std::back_inserter(changes));
  return afresh;
}

}  // namespace

// The modules of the next version, each paired with the one that it takes the place of.
class LoadedBinary::Succession {
 public:
  Succession(const LoadedBinary& owner, const Binary& next) : owner_(owner), next_(next) {}

  // Returns the module for `image`. The slot of `old` will follow it, unless it follows another already.
  const OwnedModule& module_for(const Image& image, const OwnedModule& old, const std::string& anchor) {
    const bool is_free = followed_.insert(old.slot.get()).second;
    const uint32_t key = module_key(next_, image, *owner_.device_);
    const auto known = modules_.find(key);
    if (known != modules_.end()) {
      if (is_free)
        modules_.emplace(key, OwnedModule{old.slot, known->second.loaded, anchor, known->second.variables});
      return known->second;
    }
    const std::shared_ptr<const LoadedModule> predecessor =
        is_free && handed_on_.insert(old.loaded.get()).second ? old.loaded : nullptr;
    std::vector<ModuleVariable> variables = owner_.variables_around(next_, image);
    std::set<std::string> afresh;
    if (predecessor) afresh = report_variables(old.variables, variables, changes_);
    OwnedModule made{is_free ? old.slot : std::make_shared<ModuleSlot>(ModuleSlot{owner_.gate_}),
                     owner_.load_module(next_, image, predecessor, afresh), anchor, std::move(variables)};
    if (predecessor && made.loaded != predecessor) handovers_.emplace_back(predecessor, made.loaded);
    return modules_.emplace(key, std::move(made))->second;
  }

  // A module keeps its variables even while none of its kernels is in use.
  void add_idle(uint32_t image, const OwnedModule& old) {
    if (followed_.contains(old.slot.get())) return;
    if (const Image* successor = find_successor(image, old.anchor)) module_for(*successor, old, old.anchor);
  }

  // Requires: the gate is held.
  void switch_slots() {
    for (const auto& [old, now] : handovers_) now->module->take_over(*old->module);
    for (const auto& [image, old] : owner_.modules_) {
      old.slot->current = nullptr;
      old.slot->variables.clear();
    }
    for (const auto& [image, module] : modules_) {
      module.slot->current = module.loaded;
      module.slot->variables = module.variables;
    }
  }

  std::multimap<uint32_t, OwnedModule>& modules() { return modules_; }
  const std::vector<Change>& changes_of_variables() const { return changes_; }

 private:
  const Image* find_successor(uint32_t image, const std::string& anchor) const {
    const ImageDemand demand = owner_.device_->demand();
    const Catalog& before = owner_.binary_->catalog();
    try {
      return next_.choose_kernel(anchor, demand).image;
    } catch (const Error&) {
      // That kernel has been deleted, so only the module's position in the file is left to go by.
      const bool has_same_parts = before.fatbin_count == next_.catalog().fatbin_count;
      return has_same_parts ? next_.choose_image(before.images[image].fatbin, demand) : nullptr;
    }
  }

  const LoadedBinary& owner_;
  const Binary& next_;
  std::multimap<uint32_t, OwnedModule> modules_;
  std::set<const ModuleSlot*> followed_;
  std::set<const LoadedModule*> handed_on_;
  std::vector<std::pair<std::shared_ptr<const LoadedModule>, std::shared_ptr<const LoadedModule>>> handovers_;
  std::vector<Change> changes_;
};

LoadedBinary::LoadedBinary(std::shared_ptr<const Binary> binary, DeviceHold& device,
                           std::shared_ptr<ModuleCache> cache, bool is_watched)
    : device_(device.device()),
      cache_(std::move(cache)),
      is_watched_(is_watched),
      binary_(std::move(binary)) {
  device.add_keeper(cache_);
}

std::vector<ModuleVariable> LoadedBinary::variables_around(const Binary& binary, const Image& image) const {
  std::vector<ModuleVariable> variables;
  std::set<std::string> symbols;  // The linker merges the copies of a template's variable.
  for (const Image* part : binary.module_around(image, device_->demand())) {
    for (ModuleVariable& variable : binary.variables_of(*part)) {
      if (symbols.insert(variable.name).second) variables.push_back(std::move(variable));
    }
  }
  return variables;
}

// Returns `predecessor` itself if the code has not changed, as when only a sidecar has.
std::shared_ptr<const LoadedModule> LoadedBinary::load_module(
    const Binary& binary, const Image& image, const std::shared_ptr<const LoadedModule>& predecessor,
    const std::set<std::string>& afresh) const {
  const std::vector<const Image*> images = binary.module_around(image, device_->demand());
  const Digest digest = digest_of_code(images, binary.config());
  if (predecessor && predecessor->digest == digest && afresh.empty()) return predecessor;
  const std::string name = images.size() > 1 ? binary.name() + "[linked]" : image_name(image, binary.name());
  const auto read = [&] {
    const std::shared_ptr<const OpenImage> open = binary.open_for_loading(images, device_->demand());
    return ImageToLoad{open->content, open->module, name, binary.config().optimize,
                       binary.config().max_registers};
  };
  const auto loaded = std::make_shared<LoadedModule>(LoadedModule{
      device_, digest, cache_->acquire(device_, {digest, binary.location(), is_watched_, read})});
  loaded->module =
      loaded->code->instantiate(name, {predecessor ? predecessor->module.get() : nullptr, afresh});
  return loaded;
}

std::shared_ptr<const LoadedKernel> LoadedBinary::prepare(ChosenKernel chosen,
                                                          const OwnedModule& module) const {
  module.loaded->module->prepare(chosen.kernel);
  cache_->measure_again(*device_, module.loaded->digest);
  return std::make_shared<const LoadedKernel>(
      LoadedKernel{std::move(chosen.kernel), module.loaded, module.slot, std::move(chosen.warnings)});
}

const LoadedBinary::OwnedModule& LoadedBinary::module_of(const LoadedKernel& kernel) const {
  const Image& image = binary_->catalog().images[kernel.kernel.image];
  return modules_.find(module_key(*binary_, image, *device_))->second;
}

std::shared_ptr<KernelSlot> LoadedBinary::kernel(std::string_view pattern) {
  const std::lock_guard lock(mutex_);
  if (const auto known = kernels_.find(pattern); known != kernels_.end()) {
    cache_->count_hit();
    return known->second;
  }
  ChosenKernel chosen = binary_->choose_kernel(std::string(pattern), device_->demand());
  const uint32_t key = module_key(*binary_, *chosen.image, *device_);
  auto module = modules_.find(key);
  if (module == modules_.end()) {
    const std::shared_ptr<const LoadedModule> loaded = load_module(*binary_, *chosen.image, nullptr, {});
    const std::vector<ModuleVariable> variables = variables_around(*binary_, *chosen.image);
    module =
        modules_.emplace(key, OwnedModule{std::make_shared<ModuleSlot>(ModuleSlot{gate_, loaded, variables}),
                                          loaded, chosen.kernel.name, variables});
  } else {
    cache_->count_hit();
  }
  const auto slot = std::make_shared<KernelSlot>(gate_, prepare(std::move(chosen), module->second));
  return kernels_.emplace(pattern, slot).first->second;
}

Reloaded LoadedBinary::replace(std::shared_ptr<const Binary> next) {
  const std::lock_guard lock(mutex_);
  // A kernel whose handles are all released may be deleted from the file.
  std::erase_if(kernels_, [](const auto& each) { return each.second.use_count() == 1; });
  Reloaded result;
  if (kernels_.empty()) {
    result.warnings = next->inspect({Depth::Validation}).diagnostics;
    if (const Diagnostic* error = first_error(result.warnings)) throw Error(*error);
  }

  Succession succession(*this, *next);
  std::vector<std::shared_ptr<const LoadedKernel>> versions;
  std::set<std::string> seen_warnings;
  for (const auto& [pattern, slot] : kernels_) {
    const std::shared_ptr<const LoadedKernel> old = slot->current();
    ChosenKernel chosen = next->choose_kernel(pattern, device_->demand());
    const OwnedModule& module = succession.module_for(*chosen.image, module_of(*old), chosen.kernel.name);
    versions.push_back(prepare(std::move(chosen), module));
    std::ranges::move(compare_kernels({&old->kernel}, {&versions.back()->kernel}),
                      std::back_inserter(result.changes));
    add_new_warnings(versions.back()->warnings, result.warnings, seen_warnings);
  }
  for (const auto& [image, module] : modules_) succession.add_idle(image, module);
  std::ranges::copy(succession.changes_of_variables(), std::back_inserter(result.changes));

  // The old version ends up in `versions` and `succession`, which go only after the gate is released.
  const std::lock_guard gate(*gate_);
  succession.switch_slots();
  auto version = versions.begin();
  for (const auto& [pattern, slot] : kernels_) slot->swap(*version++);
  modules_.swap(succession.modules());
  binary_.swap(next);
  return result;
}

std::shared_ptr<KernelSlot> OpenBinary::kernel(DeviceHold& device, std::string_view pattern) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<LoadedBinary>& entry = on_devices_[device.device().get()];
  if (!entry) {
    device.add_keeper(weak_from_this());
    entry = std::make_unique<LoadedBinary>(binary_, device, cache_);
  }
  // It stays, since only the end of `device` removes it.
  LoadedBinary& loaded = *entry;
  lock.unlock();
  return loaded.kernel(pattern);
}

void OpenBinary::forget(const Device& device) {
  std::unique_lock lock(mutex_);
  const auto forgotten = on_devices_.extract(&device);
  lock.unlock();
}

}  // namespace kernspect
