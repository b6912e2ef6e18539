#include "devices/cuda/cuda_module.hpp"

#include <atomic>
#include <cstring>

#include "devices/cuda/driver_module.hpp"
#include "formats/cubin_variables.hpp"
#include "ptx/signature.hpp"

namespace kernspect::cuda {
namespace {

using VariablesByName = std::map<std::string, ModuleVariable>;

VariablesByName variables_in(const ImageToLoad& image) {
  std::vector<ModuleVariable> list;
  if (image.module) {
    for (const ptx::Variable& variable : image.module->variables) {
      if (variable.is_device_memory()) list.push_back(ptx::describe_variable(variable));
    }
  } else {
    list = read_cubin_variables(ByteReader(image.content.bytes(), image.name));
  }
  VariablesByName variables;
  for (const ModuleVariable& variable : list) variables.emplace(variable.name, variable);
  return variables;
}

// The driver refuses to optimise PTX that was built for a debugger.
bool may_optimize(const ImageToLoad& image) {
  return image.optimize && !(image.module && image.module->is_debug);
}

struct CudaCode : DeviceCode {
  CudaCode(std::shared_ptr<const Context> own_context, const ImageToLoad& loaded)
      : context(std::move(own_context)),
        image{loaded.content, nullptr, loaded.name, may_optimize(loaded), loaded.max_registers},
        variables(variables_in(loaded)) {
    if (variables.empty() && !(loaded.module && loaded.module->has_inner_variables))
      shared = std::make_shared<DriverModule>(context, image, image.name);
  }

  std::unique_ptr<DeviceModule> instantiate(const std::string& name, const Predecessor& predecessor) override;

  // The driver does not tell what it holds. That is taken to be as much again as the image.
  uint64_t footprint() const override {
    return sizeof(CudaCode) + image.content.size() * (shared ? 2 : 1) +
           sizeof(ModuleVariable) * variables.size();
  }

  std::shared_ptr<const Context> context;
  ImageToLoad image;
  VariablesByName variables;
  std::shared_ptr<DriverModule> shared;  // null if there are variables
};

class CudaModule : public DeviceModule {
 public:
  CudaModule(const CudaCode& code, std::string name, std::set<std::string> afresh)
      : code_(code), name_(std::move(name)), afresh_(std::move(afresh)) {
    load();
  }

  void prepare(const Kernel& kernel) override { loaded_->prepare(kernel, name_); }

  void launch(const Kernel& kernel, const LaunchShape& shape, const PackedArguments& arguments,
              const LaunchControl&) override {
    launch_on(nullptr, kernel, shape, arguments.bytes);
  }

  void launch_on(Handle stream, const Kernel& kernel, const LaunchShape& shape, Bytes arguments) {
    is_as_loaded_ = false;
    loaded_->launch(stream, kernel, shape, arguments, name_);
  }

  std::optional<DeviceVariable> find_variable(const std::string& name) override {
    const std::optional<DeviceRange> range = loaded_->find_variable(name);
    if (!range) return std::nullopt;
    is_as_loaded_ = false;
    const auto declared = code_.variables.find(name);
    if (declared == code_.variables.end()) return DeviceVariable{*range};
    return DeviceVariable{*range, declared->second.type, declared->second.is_scalar};
  }

  void reset_variables() override {
    if (!is_as_loaded_.exchange(true)) load();
  }

  void take_over(DeviceModule& predecessor) override {
    const auto& old = static_cast<const CudaModule&>(predecessor);
    const Context::Scope scope(*code_.context);
    bool has_waited = false;
    for (const auto& [name, variable] : code_.variables) {
      const auto before = old.code_.variables.find(name);
      if (before == old.code_.variables.end() || !keeps_value(before->second, variable) ||
          afresh_.contains(name))
        continue;
      // Launches of the old version may still be writing.
      if (!std::exchange(has_waited, true)) check(api_.cuCtxSynchronize(), "finish the GPU's work");
      copy_value(variable, old);
    }
    if (has_waited) check(api_.cuStreamSynchronize(nullptr), "copy variables");
    is_as_loaded_ = false;
  }

 private:
  void load() {
    loaded_ = code_.shared ? code_.shared : std::make_shared<DriverModule>(code_.context, code_.image, name_);
    for (const auto& [name, variable] : code_.variables) {
      if (!variable.pointers.empty()) initial_values_[name] = value_of(variable);
    }
  }

  // Returns a variable's bytes. They are empty if the driver has dropped the variable, as it may one that
  // nothing uses.
  std::vector<uint8_t> value_of(const ModuleVariable& variable) const {
    const std::optional<DeviceRange> range = loaded_->find_variable(variable.name);
    if (!range || range->size != variable.size || range->size == 0) return {};
    std::vector<uint8_t> bytes(range->size);
    const Context::Scope scope(*code_.context);
    check(api_.cuMemcpyDtoH(bytes.data(), range->address, bytes.size()), "read a variable", {name_});
    return bytes;
  }

  void copy_value(const ModuleVariable& variable, const CudaModule& old) {
    std::vector<uint8_t> value = old.value_of(variable);
    const std::optional<DeviceRange> range = loaded_->find_variable(variable.name);
    if (value.empty() || !range || range->size != value.size()) return;
    // A pointer that is still as the initialiser set it leads into the old module, so it gets the new initial
    // value.
    for (const ModuleVariable::Pointer& pointer : variable.pointers) {
      const uint8_t* was = &old.initial_values_.at(variable.name)[pointer.offset];
      if (std::memcmp(&value[pointer.offset], was, pointer.size) == 0)
        std::memcpy(&value[pointer.offset], &initial_values_.at(variable.name)[pointer.offset], pointer.size);
    }
    check(api_.cuMemcpyHtoD(range->address, value.data(), value.size()), "write a variable", {name_});
  }

  const Driver& api_ = Context::api();
  const CudaCode& code_;
  std::string name_;
  std::set<std::string> afresh_;
  std::shared_ptr<DriverModule> loaded_;
  std::map<std::string, std::vector<uint8_t>>
      initial_values_;  // of the variables whose initialisers hold pointers
  std::atomic<bool> is_as_loaded_ = true;
};

std::unique_ptr<DeviceModule> CudaCode::instantiate(const std::string& name, const Predecessor& predecessor) {
  return std::make_unique<CudaModule>(*this, name, predecessor.afresh);
}

}  // namespace

std::unique_ptr<DeviceCode> load_code(std::shared_ptr<const Context> context, const ImageToLoad& image) {
  return std::make_unique<CudaCode>(std::move(context), image);
}

void launch_on_stream(DeviceModule& module, Handle stream, const Kernel& kernel, const LaunchShape& shape,
                      Bytes arguments) {
  static_cast<CudaModule&>(module).launch_on(stream, kernel, shape, arguments);
}

}  // namespace kernspect::cuda
