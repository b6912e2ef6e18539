#include "base/error.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect {

std::string_view to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::FileNotFound: return "file_not_found";
    case ErrorCode::FileUnreadable: return "file_unreadable";
    case ErrorCode::InvalidFormat: return "invalid_format";
    case ErrorCode::UnsupportedArchitecture: return "unsupported_architecture";
    case ErrorCode::UnsupportedPtxVersion: return "unsupported_ptx_version";
    case ErrorCode::PtxSyntax: return "ptx_syntax";
    case ErrorCode::JsonSyntax: return "json_syntax";
    case ErrorCode::KernelNotFound: return "kernel_not_found";
    case ErrorCode::ParameterMismatch: return "parameter_mismatch";
    case ErrorCode::ExtractionFailed: return "extraction_failed";
    case ErrorCode::ValidationFailed: return "validation_failed";
    case ErrorCode::OptimizationFailed: return "optimization_failed";
    case ErrorCode::LimitExceeded: return "limit_exceeded";
    case ErrorCode::AmbiguousKernel: return "ambiguous_kernel";
    case ErrorCode::InvalidArgument: return "invalid_argument";
    case ErrorCode::WriteFailed: return "write_failed";
    case ErrorCode::DeviceUnavailable: return "device_unavailable";
    case ErrorCode::UnsupportedInstruction: return "unsupported_instruction";
    case ErrorCode::KernelFault: return "kernel_fault";
    case ErrorCode::Timeout: return "timeout";
    case ErrorCode::Interrupted: return "interrupted";
  }
  return "unknown";
}

std::string Cure::text() const {
  if (kind == Kind::Setting) return fmt::format("`{}`", names.front());
  return kind == Kind::RawValue ? "its bytes" : "a scalar of type " + join(names, " or ");
}

std::string to_string(const Diagnostic& diagnostic) {
  const Place& place = diagnostic.place;
  std::string text = place.file;
  if (place.line != 0) text += fmt::format(":{}", place.line);
  if (place.line != 0 && place.column != 0) text += fmt::format(":{}", place.column);
  if (!text.empty()) text += ": ";
  text += diagnostic.severity == Severity::Error ? "error: " : "warning: ";
  if (place.offset) text += fmt::format("at byte {:#x}: ", *place.offset);
  return text + diagnostic.message;
}

const Diagnostic* first_error(const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::Error) return &diagnostic;
  }
  return nullptr;
}

void append(Diagnostics& to, const Diagnostics& from) {
  to.insert(to.end(), from.begin(), from.end());
}

void sort_by_place(Diagnostics& diagnostics) {
  std::ranges::stable_sort(
      diagnostics, {}, [](const Diagnostic& each) { return std::pair(each.place.line, each.place.column); });
}

Error::Error(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)), text_(to_string(diagnostic_)) {}

void Error::add_note(std::string_view note) {
  diagnostic_.message += fmt::format("\n{}", note);
  text_ = to_string(diagnostic_);
}

Error Error::with(Cure cure) const {
  Diagnostic curable = diagnostic_;
  curable.cure = std::make_shared<const Cure>(std::move(cure));
  return Error(std::move(curable));
}

}  // namespace kernspect
