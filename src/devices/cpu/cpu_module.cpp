#include "devices/cpu/cpu_module.hpp"

#include "devices/cpu/process_device.hpp"
#include "exec/grid/grid.hpp"

namespace kernspect::cpu {
namespace {

using exec::AddressSpace;
using exec::Executable;
using exec::Launch;
using exec::Variables;

struct KernelKey {
  uint32_t function = 0;
  Target layout;  // Over-aligned parameters move with the architecture that the caller laid them out for.
  bool has_clusters = false;

  bool operator<(const KernelKey& other) const {
    return std::tie(function, layout, has_clusters) <
           std::tie(other.function, other.layout, other.has_clusters);
  }
};

using Executables = std::map<KernelKey, std::shared_ptr<Executable>>;

void require_runnable(const ImageToLoad& image) {
  constexpr uint32_t kOldestArchitecture = 20;
  const auto refuse = [&image](const std::string& reason) {
    throw Error(ErrorCode::UnsupportedArchitecture, {image.name}, "{}", reason);
  };
  if (!image.module) refuse("the CPU device runs PTX, but this is machine code");
  if (const Diagnostic* error = first_error(image.module->diagnostics)) throw Error(*error);
  if (image.module->address_bits != 64) refuse("the CPU device runs only PTX with 64-bit addresses");
  if (image.module->target.number < kOldestArchitecture) {
    refuse(fmt::format(
        "the CPU device does not run PTX for {}, whose arithmetic on f32 differs from that of later GPUs; "
        "build it for sm_20 or newer",
        to_string(image.module->target)));
  }
}

class CpuCode : public DeviceCode {
 public:
  CpuCode(std::shared_ptr<AddressSpace> memory, std::shared_ptr<DeviceChecks> checks,
          const DeviceLimits& limits, const ImageToLoad& image)
      : memory_(std::move(memory)),
        checks_(std::move(checks)),
        residency_(limits.residency.value_or(Residency{})),
        architecture_(limits.architecture),
        module_(image.module),
        optimize_(image.optimize),
        footprint_(module_->footprint()) {}

  std::unique_ptr<DeviceModule> instantiate(const std::string& name, const Predecessor& predecessor) override;
  uint64_t footprint() const override { return footprint_; }

  const ptx::Module& module() const { return *module_; }
  const std::shared_ptr<AddressSpace>& memory() const { return memory_; }
  DeviceChecks* checks() const { return checks_.get(); }
  const Residency& residency() const { return residency_; }

  std::shared_ptr<Executable> executable_for(const KernelKey& key, const Kernel& kernel,
                                             Variables& variables) {
    const std::lock_guard lock(mutex_);
    if (const auto known = shared_.find(key); known != shared_.end()) return known->second;
    const exec::BuildOptions options{optimize_, checks_ ? checks_->options() : CheckOptions{},
                                     architecture_.value_or(std::max(kUsualArchitecture, key.layout.number)),
                                     key.has_clusters};
    auto executable = std::make_shared<Executable>(*module_, key.function, kernel, variables, options);
    if (executable->program().uses_variables) return executable;
    executable->count_in(footprint_);
    return shared_[key] = executable;
  }

 private:
  std::shared_ptr<AddressSpace> memory_;
  std::shared_ptr<DeviceChecks> checks_;
  Residency residency_;
  std::optional<uint32_t> architecture_;
  std::shared_ptr<const ptx::Module> module_;
  bool optimize_;
  std::atomic<uint64_t> footprint_;
  ForkSafeMutex mutex_;
  Executables shared_;
};

class CpuModule : public DeviceModule {
 public:
  CpuModule(CpuCode& code, std::string name, const CpuModule* predecessor,
            const std::set<std::string>& afresh)
      : code_(code),
        name_(std::move(name)),
        variables_(code.module(), code.memory(), predecessor != nullptr ? &predecessor->variables_ : nullptr,
                   afresh) {}

  void prepare(const Kernel& kernel) override { executable_for(kernel, kernel.cluster_dims); }

  void launch(const Kernel& kernel, const LaunchShape& shape, const PackedArguments& arguments,
              const LaunchControl& control) override {
    Executable& executable = executable_for(kernel, shape.cluster);
    LaunchShape in_blocks = shape;
    in_blocks.grid = grid_in_blocks(kernel, shape);
    std::optional<LaunchControl> completed;
    if (code_.checks() != nullptr) completed = code_.checks()->with_defaults(control);
    Launch launch{code_.module(),
                  name_,
                  executable.program(),
                  kernel,
                  in_blocks,
                  arguments,
                  completed ? *completed : control,
                  *code_.memory(),
                  code_.residency().blocks_at_once(
                      shape.block, executable.program().static_shared + shape.dynamic_shared)};
    has_run_ = true;
    const auto run = [&] { run_grid(launch, executable); };
    if (code_.checks() != nullptr) return code_.checks()->launch(launch, run);
    run();
  }

  std::optional<DeviceVariable> find_variable(const std::string& name) override {
    has_run_ = true;  // the host may write to it
    return variables_.find(name);
  }

  void reset_variables() override {
    if (has_run_.exchange(false)) variables_.reset();
  }

  void take_over(DeviceModule&) override {
    has_run_ = true;
    variables_.finish_reload();
  }

 private:
  Executable& executable_for(const Kernel& kernel, const std::optional<Dim3>& cluster) {
    const ptx::Symbol* symbol = code_.module().find(kernel.name);
    if (symbol == nullptr || !symbol->is_function || !code_.module().functions[symbol->index].body)
      throw Error(ErrorCode::KernelNotFound, {name_}, "there is no kernel '{}'", kernel.name);
    const KernelKey key{symbol->index, kernel.layout_target, cluster.value_or(Dim3{}).volume() > 1};
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Executable>& executable = executables_[key];
    try {
      if (!executable) executable = code_.executable_for(key, kernel, variables_);
    } catch (const Error& error) {
      // The code is named after whichever file had these bytes first.
      Diagnostic renamed = error.diagnostic();
      if (renamed.place.file == code_.module().name) renamed.place.file = name_;
      throw Error(std::move(renamed));
    }
    return *executable;
  }

  CpuCode& code_;
  std::string name_;
  Variables variables_;
  std::atomic<bool> has_run_ = false;
  ForkSafeMutex mutex_;
  Executables executables_;
};

std::unique_ptr<DeviceModule> CpuCode::instantiate(const std::string& name, const Predecessor& predecessor) {
  return std::make_unique<CpuModule>(*this, name, static_cast<const CpuModule*>(predecessor.module),
                                     predecessor.afresh);
}

}  // namespace

std::unique_ptr<DeviceCode> load_code(std::shared_ptr<AddressSpace> memory,
                                      std::shared_ptr<DeviceChecks> checks, const DeviceLimits& limits,
                                      const ImageToLoad& image) {
  require_runnable(image);
  return std::make_unique<CpuCode>(std::move(memory), std::move(checks), limits, image);
}

}  // namespace kernspect::cpu
