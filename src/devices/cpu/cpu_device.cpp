#include "devices/cpu/cpu_device.hpp"

#include <cstring>

#include "base/text.hpp"
#include "devices/cpu/compile.hpp"
#include "devices/cpu/launch.hpp"
#include "devices/jit/compiled_kernel.hpp"
#include "ptx/scan.hpp"

namespace kernspect::cpu {
namespace {

class CpuModule : public DeviceModule {
 public:
  CpuModule(std::shared_ptr<AddressSpace> memory, const ModuleCode& code)
      : memory_(std::move(memory)),
        module_(ptx::scan_module(code.content, code.name)),
        variables_(module_, *memory_),
        optimize_(code.optimize) {
    if (const Diagnostic* error = first_error(module_.diagnostics)) throw Error(*error);
    if (module_.address_bits != 64) {
      throw Error(ErrorCode::UnsupportedArchitecture, {code.name},
                  "the CPU device runs only PTX with 64-bit addresses");
    }
  }

  void prepare(const Kernel& kernel) override { program_for(kernel); }

  void launch(const Kernel& kernel, const LaunchShape& shape, Bytes arguments,
              const LaunchControl& control) override {
    const Program& program = program_for(kernel);
    jit::CompiledKernel* compiled =
        control.engine == Engine::Interpreter ? nullptr : &compiled_for(program, shape.block);
    Launch launch{module_, program,  kernel,  shape, {arguments.begin(), arguments.end()},
                  control, *memory_, compiled};
    run_grid(launch);
  }

  std::optional<DeviceRange> find_variable(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    const ptx::Symbol* symbol = module_.find(name);
    if (symbol == nullptr || symbol->is_function) return std::nullopt;
    const ptx::Variable& variable = module_.variables[symbol->index];
    const std::optional<uint64_t> address = variables_.address_of(variable);
    return address ? std::optional(DeviceRange{*address, variable.size}) : std::nullopt;
  }

 private:
  const Program& program_for(const Kernel& kernel) {
    const std::lock_guard lock(mutex_);
    const ptx::Symbol* symbol = module_.find(kernel.name);
    if (symbol == nullptr || !symbol->is_function || !module_.functions[symbol->index].body) {
      throw Error(ErrorCode::KernelNotFound, {module_.name}, "there is no kernel '{}'", kernel.name);
    }
    // Over-aligned parameters move with the architecture that the caller laid them out for.
    std::unique_ptr<Program>& program = programs_[{symbol->index, kernel.layout_target}];
    if (!program) program = compile(module_, symbol->index, kernel, variables_, optimize_);
    return *program;
  }

  jit::CompiledKernel& compiled_for(const Program& program, Dim3 block) {
    const std::lock_guard lock(mutex_);
    return compiled_.try_emplace({&program, block.axes()}, program, block).first->second;
  }

  std::shared_ptr<AddressSpace> memory_;
  ptx::Module module_;
  std::mutex mutex_;
  Variables variables_;
  std::map<std::pair<uint32_t, Target>, std::unique_ptr<Program>> programs_;
  std::map<std::pair<const Program*, std::array<uint32_t, 3>>, jit::CompiledKernel> compiled_;  // by block
  bool optimize_;
};

class CpuDevice : public Device {
 public:
  std::string name() const override { return "cpu"; }
  DeviceLimits limits() const override { return {}; }
  std::optional<Gpu> gpu() const override { return std::nullopt; }

  uint64_t allocate(uint64_t size) override { return memory_->add({.size = size}); }

  uint64_t borrow(void* memory, uint64_t size, bool is_read_only) override {
    return memory_->add({.host = static_cast<uint8_t*>(memory), .size = size, .is_read_only = is_read_only});
  }

  void release(uint64_t address) noexcept override { memory_->release(address, false); }

  void write(uint64_t address, Bytes bytes) override {
    const AddressSpace::Pin pin(*memory_);
    std::copy_n(bytes.data(), bytes.size(), find_range(address, bytes.size(), true));
  }

  void read(uint64_t address, std::span<uint8_t> bytes) override {
    const AddressSpace::Pin pin(*memory_);
    std::copy_n(find_range(address, bytes.size(), false), bytes.size(), bytes.begin());
  }

  std::shared_ptr<DeviceModule> load(const ModuleCode& code) override {
    if (code.kind != ImageKind::Ptx) {
      throw Error(ErrorCode::UnsupportedArchitecture, {code.name},
                  "the CPU device runs PTX, but this is a {}", to_string(code.kind));
    }
    return std::make_shared<CpuModule>(memory_, code);
  }

  void* create_stream() override { return nullptr; }
  void destroy_stream(void*) noexcept override {}
  void synchronize(void*) override {}

 private:
  // The host may write a constant variable, though a kernel may not.
  uint8_t* find_range(uint64_t address, uint64_t size, bool writes) const {
    const uint64_t offset = address - nearest_start(address);
    const AddressSpace::Entry* entry = memory_->find(nearest_start(address));
    if (entry == nullptr || !entry->is_live)
      throw Error(ErrorCode::InvalidArgument, {}, "{:#x} is not the address of any buffer", address);
    const Allocation& allocation = entry->allocation;
    if (offset > allocation.size || size > allocation.size - offset) {
      throw Error(ErrorCode::InvalidArgument, {}, "a copy of {} at {} does not fit a buffer of {}",
                  count_of(size, "byte"), offset, allocation.size);
    }
    if (writes && allocation.is_read_only && allocation.kind == Allocation::Kind::Buffer) {
      throw Error(ErrorCode::InvalidArgument, {}, "this buffer is read-only");
    }
    return allocation.host + offset;
  }

  std::shared_ptr<AddressSpace> memory_ = std::make_shared<AddressSpace>();
};

}  // namespace
}  // namespace kernspect::cpu

std::shared_ptr<kernspect::Device> kernspect::make_cpu_device() {
  return std::make_shared<cpu::CpuDevice>();
}
