#include "base/limits.hpp"
#include "model/layout.hpp"
#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

class DeclarationValidator {
 public:
  explicit DeclarationValidator(const Module& module) : module_(module) {}

  Diagnostics validate() {
    check_header();
    for (const Variable& variable : module_.variables) check_variable(variable);
    for (const Function& function : module_.functions) {
      if (function.is_kernel) check_kernel(function);
    }
    return std::move(diagnostics_);
  }

 private:
  void report(Position position, std::string message, ErrorCode code = ErrorCode::ValidationFailed,
              Severity severity = Severity::Error) {
    // The caller stops at the first that exceeds a limit, so that one is never left out.
    const bool is_first_excess = code == ErrorCode::LimitExceeded && !std::exchange(has_excess_, true);
    if (diagnostics_.size() >= limits::kPtxDiagnostics && !is_first_excess) return;
    diagnostics_.push_back(module_.diagnose(position, std::move(message), code, severity));
  }

  void check_header() {
    if (module_.target.number == 0) return;  // the scan has reported the header
    const std::string version = to_string(module_.version);
    const std::string target = to_string(module_.target);
    if (module_.version > kNewestVersion) {
      report(module_.version_position,
             fmt::format("PTX {} is newer than {}, the newest known version", version,
                         to_string(kNewestVersion)),
             ErrorCode::UnsupportedPtxVersion, Severity::Warning);
    }
    const std::optional<PtxVersion> first = first_ptx_version(module_.target);
    if (!first) {
      report(module_.target_position, fmt::format("{} is not a known architecture", target),
             ErrorCode::UnsupportedArchitecture, Severity::Warning);
    } else if (module_.version < *first) {
      report(module_.target_position,
             fmt::format("{} needs PTX {} or newer, but the module's .version is {}", target,
                         to_string(*first), version),
             ErrorCode::UnsupportedArchitecture);
    }
  }

  void check_variable(const Variable& variable) {
    if (variable.size == 0 && !variable.is_extern) {
      report(variable.position, fmt::format("array '{}' needs a size or an initial value", variable.name));
    }
  }

  void check_kernel(const Function& kernel) {
    uint64_t end = 0;
    for (const Variable& parameter : kernel.parameters) {
      if (parameter.space != Space::Param || parameter.type == Type::Pred || parameter.range) {
        report(parameter.position,
               fmt::format("kernel parameter '{}' must be a single .param that is no predicate",
                           parameter.name));
      } else if (parameter.size == 0) {
        report(parameter.position, fmt::format("kernel parameter '{}' needs a size", parameter.name));
      }
      end = align_up(end, parameter.alignment) + parameter.size;
    }
    const uint64_t limit = module_.version < PtxVersion{8, 1} ? kSmallParamBytes : kMaxParamBytes;
    if (end > limit) {
      report(kernel.position,
             fmt::format("the parameters of '{}' take {} bytes, but PTX {} allows {}", kernel.name, end,
                         to_string(module_.version), limit),
             ErrorCode::LimitExceeded);
    }
    if (kernel.directives.max_threads && kernel.directives.req_threads) {
      report(kernel.position, fmt::format("'{}' cannot have both .maxntid and .reqntid", kernel.name));
    }
  }

  const Module& module_;
  Diagnostics diagnostics_;
  bool has_excess_ = false;
};

}  // namespace

Diagnostics validate_declarations(const Module& module) {
  return DeclarationValidator(module).validate();
}

}  // namespace kernspect::ptx
