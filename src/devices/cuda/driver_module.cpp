#include "devices/cuda/driver_module.hpp"

#include "base/text.hpp"

namespace kernspect::cuda {
namespace {

// A kernel must opt in to more shared memory than this.
constexpr uint64_t kSharedWithoutOptIn = uint64_t{48} << 10;

// A kernel must opt in to larger clusters than this.
constexpr uint64_t kPortableClusterBlocks = 8;

// The driver takes small numbers in the place of pointers.
void* as_pointer(uintptr_t value) {
  return reinterpret_cast<void*>(value);
}

}  // namespace

DriverModule::DriverModule(std::shared_ptr<const Context> context, const ImageToLoad& image,
                           const std::string& file)
    : context_(std::move(context)) {
  constexpr size_t kLogBytes = 16384;
  constexpr uintptr_t kFullOptimization = 4;
  std::string log(kLogBytes, '\0');
  std::vector<int> options = {kJitErrorLog, kJitErrorLogSize, kJitOptimizationLevel};
  std::vector<void*> values = {log.data(), as_pointer(kLogBytes),
                               as_pointer(image.optimize ? kFullOptimization : 0)};
  if (image.max_registers) {
    options.push_back(kJitMaxRegisters);
    values.push_back(as_pointer(*image.max_registers));
  }
  const std::string content(image.content.text());  // the driver takes no length, so PTX must end in a NUL
  const Context::Scope scope(*context_);
  const Result result = api_.cuModuleLoadDataEx(
      &module_, content.c_str(), static_cast<unsigned>(options.size()), options.data(), values.data());
  check(result, "load it", {file}, trim(log.c_str()));
}

DriverModule::~DriverModule() {
  const Context::Scope scope(*context_);
  context_->keep_failure(api_.cuCtxSynchronize());
  api_.cuModuleUnload(module_);
}

void DriverModule::prepare(const Kernel& kernel, const std::string& file) {
  const Context::Scope scope(*context_);
  const std::lock_guard lock(mutex_);
  Handle function = find_function(kernel, file).handle;
  for (size_t index = 0; api_.cuFuncGetParamInfo != nullptr && index < kernel.parameters.size(); ++index) {
    const Parameter& ours = kernel.parameters[index];
    size_t offset = 0;
    size_t size = 0;
    if (api_.cuFuncGetParamInfo(function, index, &offset, &size) != kSuccess || !ours.offset ||
        (*ours.offset == offset && ours.size == size))
      continue;
    throw Error(ErrorCode::ParameterMismatch, {file},
                "the driver has parameter {} of '{}' as {} bytes at {}, but it was read as {} at {}; "
                "please report this",
                index, kernel.name, size, offset, ours.size, *ours.offset);
  }
}

void DriverModule::launch(Handle stream, const Kernel& kernel, const LaunchShape& shape, Bytes arguments,
                          const std::string& file) {
  std::array<LaunchAttribute, 2> attributes;
  unsigned attribute_count = 0;
  if (shape.cluster)
    attributes[attribute_count++] = {kClusterDimension,
                                     {shape.cluster->x, shape.cluster->y, shape.cluster->z}};
  if (shape.is_cooperative) attributes[attribute_count++] = {kCooperative, {1}};
  const LaunchConfig config{
      shape.grid.axes(), shape.block.axes(), static_cast<unsigned>(shape.dynamic_shared), stream,
      attributes.data(), attribute_count};
  size_t size = arguments.size();
  std::array<void*, 5> extra = {as_pointer(kArgumentBuffer), const_cast<uint8_t*>(arguments.data()),
                                as_pointer(kArgumentBufferSize), &size, nullptr};

  // A function's attributes are shared, so they must not change between being set and being used.
  const Context::Scope scope(*context_);
  const std::lock_guard lock(mutex_);
  Function& function = find_function(kernel, file);
  configure(function, kernel, shape, file);
  const Result result =
      api_.cuLaunchKernelEx(&config, function.handle, nullptr, size == 0 ? nullptr : extra.data());
  if (result != kSuccess) check(result, fmt::format("launch '{}'", kernel.name), {file});
}

std::optional<DeviceRange> DriverModule::find_variable(const std::string& name) const {
  const Context::Scope scope(*context_);
  uint64_t address = 0;
  size_t size = 0;
  const Result result = api_.cuModuleGetGlobal(&address, &size, module_, name.c_str());
  if (result == kNotFound) return std::nullopt;
  check(result, "find a variable");
  return DeviceRange{address, size};
}

DriverModule::Function& DriverModule::find_function(const Kernel& kernel, const std::string& file) {
  Function& function = functions_[kernel.name];
  if (function.handle == nullptr)
    check(api_.cuModuleGetFunction(&function.handle, module_, kernel.name.c_str()), "find the kernel",
          {file});
  return function;
}

void DriverModule::configure(Function& function, const Kernel& kernel, const LaunchShape& shape,
                             const std::string& file) const {
  const auto set = [&](int attribute, uint64_t value, std::string_view doing) {
    check(api_.cuFuncSetAttribute(function.handle, attribute, static_cast<int>(value)), doing, {file});
  };
  const bool is_large = kernel.shared_memory_static.value_or(0) + shape.dynamic_shared > kSharedWithoutOptIn;
  if (is_large && shape.dynamic_shared > function.dynamic_shared) {
    set(kMaxDynamicShared, shape.dynamic_shared, "ask for that much shared memory");
    function.dynamic_shared = shape.dynamic_shared;
  }
  if (shape.cluster && shape.cluster->volume() > kPortableClusterBlocks && !function.allows_large_clusters) {
    set(kAllowsLargeClusters, 1, "ask for so large a cluster");
    function.allows_large_clusters = true;
  }
  const int carveout =
      kernel.shared_memory_carveout ? static_cast<int>(*kernel.shared_memory_carveout) : kDefaultCarveout;
  if (carveout == function.carveout) return;
  set(kSharedCarveout, static_cast<uint64_t>(carveout), "set the shared memory carveout");
  function.carveout = carveout;
}

}  // namespace kernspect::cuda
