// Modules: images that a program loads while it runs, and whose kernels and variables it finds by name. There
// is no stub to say how the host lays out their arguments, so kernspect-hipcc records that in the image.
#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "hip/runtime/launch.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/module_file.hpp"
#include "hip/runtime/placement.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "model/layout.hpp"
#include "sidecar/sidecar.hpp"

namespace kernspect::hip {
namespace {

class Module {
 public:
  explicit Module(ModuleFile file) : image_(std::move(file.image)), view_(std::move(file.view)) {}
  Module(const Module&) = delete;

  ~Module() {
    for (const auto& [kernel, function] : functions_) remove_function_handle(function.handle);
    unload_image(*image_);
  }

  // A managed variable must be where the host can reach it before any kernel takes its address.
  void load() {
    for (const Kernel& kernel : image_->kernels)
      kernel_facts({image_.get(), &kernel});  // This refuses an old image.
    VortexDevice::current().load(*image_);
    for (const StubVariable& variable : view_.variables) {
      if (image_->is_managed(variable.name)) global(variable);
    }
  }

  hipFunction_t function(const std::string& name) {
    const Kernel& kernel = find_kernel(name);
    if (!functions_.contains(&kernel)) {
      Function& added = functions_[&kernel] = {new_handle(), describe_function(*image_, kernel)};
      add_function_handle(added.handle, added.function);
    }
    return static_cast<hipFunction_t>(functions_.at(&kernel).handle);
  }

  std::span<uint8_t> global(const std::string& name) { return global(find_global(name)); }

 private:
  struct Function {
    void* handle = nullptr;
    DeviceFunction function = {};
  };

  const Kernel& find_kernel(const std::string& name) const {
    const std::vector<Kernel>& kernels = image_->kernels;
    auto exact = std::ranges::find(kernels, name, &Kernel::name);
    if (exact == kernels.end() && view_.kernels.contains(name))
      exact = std::ranges::find(kernels, view_.kernels.at(name), &Kernel::name);
    if (exact != kernels.end()) return *exact;
    const KernelsByName by_name(kernels);
    const std::span<const size_t> matches = by_name.find(name);
    if (matches.size() == 1) return kernels[matches[0]];
    std::vector<std::string> symbols;
    for (const size_t index : matches) symbols.push_back(kernels[index].name);
    if (!matches.empty())
      fail(hipErrorNotFound, "'{}' is ambiguous; name one of {}", name, join(symbols, ", "));
    for (const Kernel& kernel : kernels) symbols.push_back(kernel.name);
    fail(hipErrorNotFound, "the module has no kernel '{}'{}", name, did_you_mean(name, symbols));
  }

  const StubVariable& find_global(const std::string& name) const {
    std::vector<const StubVariable*> matches;
    std::vector<std::string> names;
    for (const StubVariable& variable : view_.variables) {
      if (variable.name == name) return variable;
      names.push_back(source_name_of(variable.name));
      if (variable.host_name == name || names.back() == name) matches.push_back(&variable);
    }
    if (matches.size() > 1) fail(hipErrorNotFound, "'{}' is ambiguous; give its symbol", name);
    if (matches.empty())
      fail(hipErrorNotFound, "the module has no variable '{}'{}", name, did_you_mean(name, names));
    return *matches.front();
  }

  // The program will copy to and from this address in the host's layout. So a variable that has another
  // layout on the device is handed out as a mirror, as a managed one is.
  std::span<uint8_t> global(const StubVariable& described) {
    VortexDevice& device = VortexDevice::current();
    const DeviceVariable& variable =
        variables_.try_emplace(described.name, DeviceVariable{image_.get(), described.name, described.plan()})
            .first->second;
    const VariablePlan& plan = variable.plan;
    if (!plan.can_cross()) fail(hipErrorInvalidSymbol, "{}", plan.moves.front().name);
    if (plan.device_size() > image_->vxbin.end - image_->symbol(variable.storage()))
      fail(hipErrorInvalidImage, "the module is damaged: '{}' does not lie within it", variable.name);
    const uint64_t address = device.address_of(*image_, variable.storage());
    if (plan.is_plain() && !variable.is_managed())
      return {static_cast<uint8_t*>(to_pointer(address)), plan.host_size()};
    uint8_t*& mirror = mirrors_[variable.name];
    if (mirror == nullptr) {
      std::vector<uint8_t> value(plan.device_size());
      device.read(address, value);
      mirror = static_cast<uint8_t*>(mirror_variable(variable));
      convert_elements(plan, plan.count, Toward::Host, value.data(), mirror, device);
    }
    return {mirror, plan.host_size()};
  }

  std::unique_ptr<DeviceImage> image_;
  HostView view_;
  std::map<const Kernel*, Function> functions_;
  std::map<std::string, DeviceVariable> variables_;
  std::map<std::string, uint8_t*> mirrors_;
};

// It is never destroyed, since a program's own destructors may still unload.
std::map<hipModule_t, std::unique_ptr<Module>>& modules() {
  static auto* const kModules = new std::map<hipModule_t, std::unique_ptr<Module>>;
  return *kModules;
}

Module& find_module(hipModule_t handle) {
  const auto found = modules().find(handle);
  if (found == modules().end()) fail(hipErrorInvalidHandle, "the module was not loaded, or was unloaded");
  return *found->second;
}

hipModule_t add_module(ModuleFile file) {
  auto module = std::make_unique<Module>(std::move(file));
  module->load();
  const auto handle = static_cast<hipModule_t>(new_handle());
  modules()[handle] = std::move(module);
  return handle;
}

// `extra` is a list of keys and values that HIP_LAUNCH_PARAM_END ends.
std::span<uint8_t> find_buffer(void** extra) {
  void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra[0] != HIP_LAUNCH_PARAM_END && extra[0] != nullptr; extra += 2) {
    if (extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else if (extra[0] == HIP_LAUNCH_PARAM_BUFFER_SIZE) {
      size = static_cast<const size_t*>(extra[1]);
    } else {
      fail(hipErrorInvalidValue, "`extra` has the key {}, which is no HIP_LAUNCH_PARAM", extra[0]);
    }
  }
  if (buffer != nullptr && size == nullptr)
    fail(hipErrorInvalidValue, "`extra` gives a buffer, but not its size");
  return {static_cast<uint8_t*>(buffer), buffer != nullptr ? *size : 0};
}

// Returns where each argument lies in a buffer that is laid out like a struct on the host.
std::vector<void*> unpack(const Kernel& kernel, std::span<uint8_t> buffer) {
  std::vector<void*> values;
  uint64_t end = 0;
  for (const Parameter& parameter : kernel.parameters) {
    const std::optional<Field> host = host_layout_of(kernel, parameter);
    if (!host || !host->alignment.value()) {
      fail(hipErrorInvalidValue, "where the host puts '{}' of '{}' is unknown; pass an array of arguments",
           name_of(parameter), kernel.display_name());
    }
    const uint64_t offset = align_up(end, host->alignment.most);
    end = offset + host->size;
    if (end > buffer.size()) {
      fail(hipErrorInvalidValue, "the buffer has {}, but on the host '{}' of '{}' ends at byte {}",
           count_of(buffer.size(), "byte"), name_of(parameter), kernel.display_name(), end);
    }
    values.push_back(buffer.data() + offset);
  }
  return values;
}

// There is no compiler to write a log.
void leave_logs_empty(std::span<const hipJitOption> options, void** values) {
  for (const auto& [buffer, size] :
       {std::pair(hipJitOptionInfoLogBuffer, hipJitOptionInfoLogBufferSizeBytes),
        std::pair(hipJitOptionErrorLogBuffer, hipJitOptionErrorLogBufferSizeBytes)}) {
    const auto text = static_cast<size_t>(std::ranges::find(options, buffer) - options.begin());
    const auto room = static_cast<size_t>(std::ranges::find(options, size) - options.begin());
    if (text == options.size() || room == options.size()) continue;
    if (values[text] != nullptr && values[room] != nullptr) *static_cast<char*>(values[text]) = '\0';
    values[room] = nullptr;
  }
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect;
using namespace kernspect::hip;

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  return guarded(__func__, [&] {
    required(module) = nullptr;
    *module = add_module(read_module_file(&required(path)));
  });
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return guarded(__func__, [&] {
    required(module) = nullptr;
    *module = add_module(read_module_in_memory(&required(static_cast<const char*>(image))));
  });
}

hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned count, hipJitOption* options,
                               void** values) {
  return guarded(__func__, [&] {
    required(module) = nullptr;
    if (count != 0) leave_logs_empty({&required(options), count}, &required(values));
    *module = add_module(read_module_in_memory(&required(static_cast<const char*>(image))));
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return guarded(__func__, [&] {
    find_module(module);
    modules().erase(module);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return guarded(__func__, [&] { required(function) = find_module(module).function(&required(name)); });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* pointer, size_t* size, hipModule_t module, const char* name) {
  return guarded(__func__, [&] {
    const std::span<uint8_t> variable = find_module(module).global(&required(name));
    if (pointer != nullptr) *pointer = variable.data();
    if (size != nullptr) *size = variable.size();
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                 hipStream_t stream, void** arguments, void** extra) {
  return in_stream(__func__, stream, [&] {
    const DeviceFunction& found = find_module_function(function);
    if (arguments != nullptr && extra != nullptr)
      fail(hipErrorInvalidValue, "the arguments are given both as an array and in `extra`");
    const std::vector<void*> unpacked =
        extra != nullptr ? unpack(*found.kernel, find_buffer(extra)) : std::vector<void*>();
    launch_kernel(found, extra != nullptr ? unpacked.data() : arguments,
                  {Dim3{grid_x, grid_y, grid_z}, Dim3{block_x, block_y, block_z}, shared},
                  LaunchKind::Ordinary);
  });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                            unsigned grid_z, unsigned block_x, unsigned block_y,
                                            unsigned block_z, unsigned shared, hipStream_t stream,
                                            void** arguments) {
  return in_stream(__func__, stream, [&] {
    launch_kernel(find_module_function(function), arguments,
                  {Dim3{grid_x, grid_y, grid_z}, Dim3{block_x, block_y, block_z}, shared},
                  LaunchKind::Cooperative);
  });
}
