// Where a variable of each type and state space may be declared.
#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

constexpr uint32_t kLargestVectorBits = 128;

std::optional<std::string> misplaced_space(const Module& module, const Variable& variable, Home home) {
  if (variable.space == Space::Tex && module.version >= PtxVersion{1, 5})
    return "is in .tex, which was withdrawn in PTX 1.5";
  if (home != Home::Module) return std::nullopt;
  const bool is_per_thread = variable.space == Space::Reg || variable.space == Space::Local;
  if (variable.space == Space::Param || (is_per_thread && module.version >= PtxVersion{3, 0}))
    return fmt::format("is in {}, so it must be declared within a function", to_string(variable.space));
  return std::nullopt;
}

std::optional<std::string> misplaced_handle(const Module& module, const Variable& variable, Home home) {
  const bool is_global = home == Home::Module && variable.space == Space::Global;
  if (!is_global && home != Home::KernelParameters)
    return fmt::format("is a {}, so it must be a kernel's parameter or a module's .global",
                       to_string(variable.type));
  if (variable.type == Type::Samplerref && !module.has_independent_samplers)
    return "is a sampler, so the .target needs texmode_independent";
  return std::nullopt;
}

std::optional<std::string> misplaced_type(const Variable& variable, Home home) {
  if (variable.type == Type::Pred && (variable.space != Space::Reg || !variable.is_scalar()))
    return "is a predicate, so it must be a single register";
  if (variable.space == Space::Reg && variable.is_array) return "is an array, so it cannot be a register";
  if (variable.vector_size > 4 || bits_of(variable.type) * variable.vector_size > kLargestVectorBits)
    return "is a vector of more than 4 elements or 128 bits";
  const bool is_packed = variable.vector_size > 1 || variable.type == Type::F16x2;
  if (variable.space == Space::Param && is_packed && !variable.is_array)
    return "is a vector, so it cannot be a .param; declare it as an array of bytes";
  if (variable.is_pointer && home != Home::KernelParameters)
    return "has .ptr, which is for a kernel's parameters";
  if (variable.size == 0 && !variable.is_extern && home != Home::FunctionParameters)
    return home == Home::KernelParameters ? "needs a size" : "needs a size or an initial value";
  if (variable.is_extern && !variable.initial_bytes.empty()) return "is .extern, so it cannot have a value";
  if (variable.has_mistyped_value)
    return fmt::format("has an initial value that is no {}", to_string(variable.type));
  return std::nullopt;
}

}  // namespace

std::optional<Diagnostic> check_variable(const Module& module, const Variable& variable, Home home) {
  std::optional<std::string> problem = misplaced_space(module, variable, home);
  if (!problem) {
    problem = class_of(variable.type) == TypeClass::Opaque ? misplaced_handle(module, variable, home)
                                                           : misplaced_type(variable, home);
  }
  if (problem) {
    return module.diagnose(variable.position, fmt::format("'{}' {}", variable.name, *problem),
                           ErrorCode::ValidationFailed);
  }
  // ptxas does not look at the type of an array's elements.
  const bool is_young =
      (variable.type == Type::B128 && !variable.is_array) || class_of(variable.type) == TypeClass::Opaque;
  if (is_young) return check_directive(module, to_string(variable.type), variable.position);
  if (variable.is_managed) return check_directive(module, ".managed", variable.position);
  return variable.is_pointer ? check_directive(module, ".ptr", variable.position) : std::nullopt;
}

}  // namespace kernspect::ptx
