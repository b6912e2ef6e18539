#include "dropin/core/library.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "dropin/core/grid_barrier.hpp"
#include "exec/memory/variables.hpp"
#include "loader/facts.hpp"
#include "loader/selection.hpp"
#include "ptx/signature.hpp"
#include "ptx/validate.hpp"

namespace kernspect::dropin {

Library::Library(std::string name, std::function<Units()> read, std::shared_ptr<Device> device)
    : name_(std::move(name)), read_(std::move(read)), device_(std::move(device)) {}

void Library::load() {
  if (code_) return;
  if (failure_) std::rethrow_exception(failure_);
  try {
    Units units = read_();
    require(!units.empty(), Status::ErrorNoKernelImageForDevice);
    add_grid_barrier_if_used(units);
    module_ = ptx::link(units, name_ + "[linked]");
    const uint32_t gpu = device_->limits().architecture.value_or(0);
    if (!runs_on(ImageKind::Ptx, module_->target, gpu)) {
      throw Error(ErrorCode::UnsupportedArchitecture, {module_->name},
                  "PTX for {} cannot run on sm_{}; run it with --gpu sm_{}", to_string(module_->target), gpu,
                  module_->target.number);
    }
    const Diagnostics problems = ptx::validate_declarations(*module_);
    if (const Diagnostic* error = first_error(problems)) throw Error(*error);
    has_managed_variables_ = std::ranges::any_of(module_->variables, &ptx::Variable::is_managed);
    code_ = device_->load({module_->text, module_, module_->name});
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  read_ = nullptr;
}

const ptx::Module& Library::module() {
  const std::lock_guard lock(mutex_);
  load();
  return *module_;
}

FunctionPtr Library::describe(uint32_t index) {
  FunctionPtr& function = functions_[index];
  if (function) return function;
  Kernel kernel = ptx::describe_kernel(*module_, index, Target{device_->limits().architecture.value_or(0)});
  if (const std::optional<CppName> cpp = demangle(kernel.name)) {
    kernel.demangled = cpp->full;
    apply_mangled_name(*cpp, kernel);
  }
  const uint64_t fixed = std::min<uint64_t>(kernel.shared_memory_static.value_or(0), kUsualSharedBytes);
  function = std::make_shared<Function>();
  function->library = weak_from_this();
  function->kernel = std::move(kernel);
  function->max_dynamic_shared = kUsualSharedBytes - fixed;
  return function;
}

FunctionPtr Library::function(std::string_view name) {
  const std::lock_guard lock(mutex_);
  load();
  const ptx::Symbol* symbol = module_->find(name);
  if (symbol == nullptr || !symbol->is_function) return nullptr;
  const ptx::Function& found = module_->functions[symbol->index];
  return found.is_kernel && found.body ? describe(symbol->index) : nullptr;
}

FunctionPtr Library::function_at(Address address) {
  const std::lock_guard lock(mutex_);
  load();
  if (kernels_by_address_.empty()) {
    for (const uint32_t index : module_->kernels())
      kernels_by_address_[exec::function_address(module_->functions[index].name)] = index;
  }
  const auto found = kernels_by_address_.find(address);
  return found != kernels_by_address_.end() ? describe(found->second) : nullptr;
}

std::vector<FunctionPtr> Library::functions_so_far() {
  const std::lock_guard lock(mutex_);
  std::vector<FunctionPtr> functions;
  for (const auto& [index, function] : functions_) functions.push_back(function);
  return functions;
}

// The host holds one address for each managed variable, so all contexts share a library that has any.
std::shared_ptr<Instance> Library::instance_in(Handle context) {
  const std::lock_guard lock(mutex_);
  load();
  std::shared_ptr<Instance>& instance =
      instances_[owner != nullptr || has_managed_variables_ ? owner : context];
  if (!instance)
    instance = std::make_shared<Instance>(Instance{code_, code_->instantiate(module_->name, {})});
  return instance;
}

void Library::forget(Handle context) {
  const std::lock_guard lock(mutex_);
  instances_.erase(context);
}

}  // namespace kernspect::dropin
