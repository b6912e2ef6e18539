#include <algorithm>

#include "base/limits.hpp"
#include "model/layout.hpp"
#include "ptx/form.hpp"
#include "ptx/signature.hpp"
#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

constexpr uint64_t kMostConstantBytes = 65536;

// The last minor version that was released of each major version of PTX, from 0 on.
constexpr std::array<uint32_t, 9> kLastMinorVersions = {0, 5, 3, 2, 3, 1, 5, 8, 8};

// Code for one exact GPU may declare all the shared memory that a block can have there.
uint64_t most_static_shared(const Target& target) {
  constexpr uint64_t kPortable = 48 << 10;
  if (target.suffix != TargetSuffix::Exact) return kPortable;
  const Architecture* architecture = find_architecture(target.number);
  return architecture != nullptr && architecture->most_shared_kib != 0 ? architecture->most_shared_kib << 10
                                                                       : UINT64_MAX;
}

uint64_t most_parameter_bytes(const Module& module) {
  if (module.version < PtxVersion{1, 5}) return 256;
  return module.version < PtxVersion{8, 1} || module.target.number < 70 ? kSmallParamBytes : kMaxParamBytes;
}

class DeclarationValidator {
 public:
  explicit DeclarationValidator(const Module& module) : module_(module) {}

  Diagnostics validate() {
    if (module_.target.number == 0) return {};  // The scan has reported the header.
    check_version();
    check_target();
    for (const auto& [word, position] : module_.directives) add(check_directive(module_, word, position));
    for (const Variable& variable : module_.variables) add(check_variable(module_, variable, Home::Module));
    check_constant_bytes();
    for (uint32_t i = 0; i < module_.functions.size(); ++i) {
      if (module_.functions[i].is_kernel) {
        check_kernel(i);
      } else {
        check_function(module_.functions[i]);
      }
    }
    return std::move(diagnostics_);
  }

 private:
  void add(std::optional<Diagnostic> diagnostic) {
    if (diagnostic && diagnostics_.size() < limits::kPtxDiagnostics)
      diagnostics_.push_back(std::move(*diagnostic));
  }

  void report(Position position, std::string message, ErrorCode code = ErrorCode::ValidationFailed,
              Severity severity = Severity::Error) {
    // The caller stops at the first that exceeds a limit, so that one is never left out.
    const bool is_first_excess = code == ErrorCode::LimitExceeded && !std::exchange(has_excess_, true);
    if (diagnostics_.size() >= limits::kPtxDiagnostics && !is_first_excess) return;
    diagnostics_.push_back(module_.diagnose(position, std::move(message), code, severity));
  }

  void check_version() {
    const PtxVersion version = module_.version;
    if (version > kNewestVersion) {
      report(module_.version_position,
             fmt::format("PTX {} is newer than {}, the newest known version", to_string(version),
                         to_string(kNewestVersion)),
             ErrorCode::UnsupportedPtxVersion, Severity::Warning);
    } else if (version.major < kLastMinorVersions.size() &&
               version.minor > kLastMinorVersions[version.major]) {
      report(module_.version_position, fmt::format("there is no PTX {}", to_string(version)),
             ErrorCode::UnsupportedPtxVersion);
    }
  }

  void check_target() {
    const std::string target = to_string(module_.target);
    const std::optional<PtxVersion> first = first_ptx_version(module_.target);
    if (!first) {
      // A GPU that we have not heard of is a slip if it would be older than those that we know.
      const bool is_slip = module_.target.number < 80 || find_architecture(module_.target.number) != nullptr;
      report(module_.target_position, fmt::format("{} is not a known architecture", target),
             ErrorCode::UnsupportedArchitecture, is_slip ? Severity::Error : Severity::Warning);
    } else if (module_.version < *first) {
      report(module_.target_position,
             fmt::format("{} needs PTX {} or newer, but the module's .version is {}", target,
                         to_string(*first), to_string(module_.version)),
             ErrorCode::UnsupportedArchitecture);
    }
    if (module_.address_bits == 32) {
      report(module_.directives.at(".address_size"), "CUDA no longer compiles PTX with 32-bit addresses",
             ErrorCode::UnsupportedArchitecture);
    }
    if (module_.is_for_optix) {
      report(module_.target_position,
             "this is a program for OptiX, which supplies the _optix_ functions that it "
             "calls; CUDA itself cannot load it",
             ErrorCode::UnsupportedInstruction, Severity::Warning);
    }
  }

  void check_constant_bytes() {
    if (module_.constant_bytes <= kMostConstantBytes) return;
    const auto size = [](const Variable& each) { return each.space == Space::Const ? each.size : 0; };
    report(std::ranges::max_element(module_.variables, {}, size)->position,
           fmt::format("the module's constants take {} bytes, but {} are allowed", module_.constant_bytes,
                       kMostConstantBytes));
  }

  void check_function(const Function& function) {
    for (const Variable& each : function.parameters)
      add(check_variable(module_, each, Home::FunctionParameters));
    for (const Variable& each : function.returns)
      add(check_variable(module_, each, Home::FunctionParameters));
    if (function.directives != LaunchDirectives{})
      report(function.position,
             fmt::format("'{}' is no kernel, so it cannot have launch limits", function.name));
    if (function.is_extern && function.body)
      report(function.position, fmt::format("'{}' is .extern, so it cannot have a body", function.name));
  }

  void check_kernel(uint32_t index) {
    const Function& kernel = module_.functions[index];
    check_parameters(kernel);
    check_launch_limits(kernel);
    if (!kernel.body ||
        kernel.shared_variables.size() + kernel.used_variables.size() + kernel.used_functions.size() == 0)
      return;
    const uint64_t shared = lay_out_shared(module_, index).static_size;
    if (shared <= most_static_shared(module_.target)) return;
    report(kernel.position,
           fmt::format("'{}' declares {} bytes of shared memory, but {} allows {}; more must be dynamic",
                       kernel.name, shared, to_string(module_.target), most_static_shared(module_.target)));
  }

  void check_parameters(const Function& kernel) {
    uint64_t end = 0;
    for (const Variable& parameter : kernel.parameters) {
      if (parameter.space != Space::Param || parameter.type == Type::Pred || parameter.range) {
        report(parameter.position,
               fmt::format("kernel parameter '{}' must be a single .param that is no predicate",
                           parameter.name));
      } else {
        add(check_variable(module_, parameter, Home::KernelParameters));
      }
      if (class_of(parameter.type) != TypeClass::Opaque)
        end = align_up(end, parameter.alignment) + parameter.size;
    }
    if (end <= most_parameter_bytes(module_)) return;
    const bool is_for_target = module_.version >= PtxVersion{8, 1} && module_.target.number < 70;
    report(kernel.position,
           fmt::format("the parameters of '{}' take {} bytes, but {} allows {}", kernel.name, end,
                       is_for_target ? to_string(module_.target) : "PTX " + to_string(module_.version),
                       most_parameter_bytes(module_)),
           ErrorCode::LimitExceeded);
  }

  void check_launch_limits(const Function& kernel) {
    const LaunchDirectives& limits = kernel.directives;
    const auto refuse_if = [&](bool is_wrong, std::string_view problem) {
      if (is_wrong) report(kernel.position, fmt::format("'{}' {}", kernel.name, problem));
    };
    refuse_if(limits.max_threads && limits.req_threads, "cannot have both .maxntid and .reqntid");
    refuse_if(limits.cluster_dims && limits.max_cluster_rank,
              "cannot have both .reqnctapercluster and .maxclusterrank");
    refuse_if(limits.blocks_are_clusters && !(limits.req_threads && limits.cluster_dims),
              "has .blocksareclusters, so it needs .reqntid and .reqnctapercluster");
    refuse_if(limits.max_registers == 0U, "cannot have a .maxnreg of 0");
    refuse_if(limits.min_blocks_per_sm == 0U, "cannot have a .minnctapersm of 0");
  }

  const Module& module_;
  Diagnostics diagnostics_;
  bool has_excess_ = false;
};

}  // namespace

std::optional<Diagnostic> check_directive(const Module& module, std::string_view word, Position position) {
  const Needs* needs = needs_of_directive(word.substr(word.starts_with('.') ? 1 : 0));
  if (needs == nullptr || needs->is_met(module.target, module.version)) return std::nullopt;
  return module.diagnose(position, fmt::format("{} {}", word, needs->explain(module.target, module.version)),
                         ErrorCode::ValidationFailed);
}

Diagnostics validate_declarations(const Module& module) {
  return DeclarationValidator(module).validate();
}

}  // namespace kernspect::ptx
