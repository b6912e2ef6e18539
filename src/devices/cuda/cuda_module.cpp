#include "devices/cuda/cuda_module.hpp"

#include <mutex>

#include "base/text.hpp"

namespace kernspect::cuda {
namespace {

constexpr uint64_t kSharedWithoutOptIn = uint64_t{48} << 10;
constexpr int kDefaultCarveout = -1;

// The driver takes small numbers in the place of pointers.
void* as_pointer(uintptr_t value) {
  return reinterpret_cast<void*>(value);
}

class CudaModule : public DeviceModule {
 public:
  CudaModule(std::shared_ptr<const Context> context, const ModuleCode& code)
      : context_(std::move(context)), name_(code.name) {
    constexpr size_t kLogBytes = 16384;
    constexpr uintptr_t kFullOptimization = 4;
    std::string log(kLogBytes, '\0');
    std::vector<int> options = {kJitErrorLog, kJitErrorLogSize, kJitOptimizationLevel};
    std::vector<void*> values = {log.data(), as_pointer(kLogBytes),
                                 as_pointer(code.optimize ? kFullOptimization : 0)};
    if (code.max_registers) {
      options.push_back(kJitMaxRegisters);
      values.push_back(as_pointer(*code.max_registers));
    }
    const std::string image(code.content.text());  // the driver takes no length, so PTX must end in a NUL
    const Context::Scope scope(*context_);
    const Result result = api_.cuModuleLoadDataEx(
        &module_, image.c_str(), static_cast<unsigned>(options.size()), options.data(), values.data());
    check(result, "load it", {name_}, trim(log.c_str()));
  }

  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;

  // Unloading promises nothing about launches that are still running.
  ~CudaModule() override {
    const Context::Scope scope(*context_);
    api_.cuCtxSynchronize();
    api_.cuModuleUnload(module_);
  }

  void prepare(const Kernel& kernel) override {
    const Context::Scope scope(*context_);
    const std::lock_guard lock(mutex_);
    compare_layouts(kernel, find_function(kernel).handle);
  }

  void launch(const Kernel& kernel, const LaunchShape& shape, Bytes arguments,
              const LaunchControl& control) override {
    LaunchAttribute cluster{kClusterDimension};
    if (shape.cluster) cluster.value = {shape.cluster->x, shape.cluster->y, shape.cluster->z};
    const LaunchConfig config{
        shape.grid.axes(), shape.block.axes(), static_cast<unsigned>(shape.dynamic_shared),
        control.stream,    &cluster,           shape.cluster ? 1U : 0U};
    size_t size = arguments.size();
    std::array<void*, 5> extra = {as_pointer(kArgumentBuffer), const_cast<uint8_t*>(arguments.data()),
                                  as_pointer(kArgumentBufferSize), &size, nullptr};

    // A function's attributes are shared, so they must not change between being set and being used.
    const Context::Scope scope(*context_);
    const std::lock_guard lock(mutex_);
    Function& function = find_function(kernel);
    configure(function, kernel, shape);
    const Result result =
        api_.cuLaunchKernelEx(&config, function.handle, nullptr, size == 0 ? nullptr : extra.data());
    if (result != kSuccess) check(result, fmt::format("launch '{}'", kernel.name), {name_});
  }

  std::optional<DeviceRange> find_variable(const std::string& name) override {
    const Context::Scope scope(*context_);
    uint64_t address = 0;
    size_t size = 0;
    const Result result = api_.cuModuleGetGlobal(&address, &size, module_, name.c_str());
    if (result == kNotFound) return std::nullopt;
    check(result, "find a variable", {name_});
    return DeviceRange{address, size};
  }

 private:
  struct Function {
    Handle handle = nullptr;
    uint64_t dynamic_shared = 0;  // that it has opted in to
    int carveout = kDefaultCarveout;
  };

  Function& find_function(const Kernel& kernel) {
    Function& function = functions_[kernel.name];
    if (function.handle == nullptr)
      check(api_.cuModuleGetFunction(&function.handle, module_, kernel.name.c_str()), "find the kernel",
            {name_});
    return function;
  }

  void compare_layouts(const Kernel& kernel, Handle function) const {
    for (size_t index = 0; api_.cuFuncGetParamInfo != nullptr && index < kernel.parameters.size(); ++index) {
      const Parameter& ours = kernel.parameters[index];
      size_t offset = 0;
      size_t size = 0;
      if (api_.cuFuncGetParamInfo(function, index, &offset, &size) != kSuccess || !ours.offset ||
          (*ours.offset == offset && ours.size == size))
        continue;
      throw Error(ErrorCode::ParameterMismatch, {name_},
                  "the driver has parameter {} of '{}' as {} bytes at {}, but it was read as {} at {}; "
                  "please report this",
                  index, kernel.name, size, offset, ours.size, *ours.offset);
    }
  }

  void configure(Function& function, const Kernel& kernel, const LaunchShape& shape) const {
    const bool is_large =
        kernel.shared_memory_static.value_or(0) + shape.dynamic_shared > kSharedWithoutOptIn;
    if (is_large && shape.dynamic_shared > function.dynamic_shared) {
      check(
          api_.cuFuncSetAttribute(function.handle, kMaxDynamicShared, static_cast<int>(shape.dynamic_shared)),
          "ask for that much shared memory", {name_});
      function.dynamic_shared = shape.dynamic_shared;
    }
    const int carveout =
        kernel.shared_memory_carveout ? static_cast<int>(*kernel.shared_memory_carveout) : kDefaultCarveout;
    if (carveout == function.carveout) return;
    check(api_.cuFuncSetAttribute(function.handle, kSharedCarveout, carveout),
          "set the shared memory carveout", {name_});
    function.carveout = carveout;
  }

  const Driver& api_ = Context::api();
  std::shared_ptr<const Context> context_;
  std::string name_;
  Handle module_ = nullptr;
  std::mutex mutex_;
  std::map<std::string, Function> functions_;
};

}  // namespace

std::shared_ptr<DeviceModule> load_module(std::shared_ptr<const Context> context, const ModuleCode& code) {
  return std::make_shared<CudaModule>(std::move(context), code);
}

}  // namespace kernspect::cuda
