// The one exception type, and the diagnostics that validators collect instead of throwing.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kernspect {

// Append only: the names reach users through JSON.
enum class ErrorCode : uint8_t {
  FileNotFound,
  FileUnreadable,
  InvalidFormat,
  UnsupportedArchitecture,
  UnsupportedPtxVersion,
  PtxSyntax,
  JsonSyntax,
  KernelNotFound,
  ParameterMismatch,
  ExtractionFailed,
  ValidationFailed,
  OptimizationFailed,
  LimitExceeded,
  AmbiguousKernel,
  InvalidArgument,
  WriteFailed,
  DeviceUnavailable,
  UnsupportedInstruction,
  KernelFault,
  Timeout,
  Interrupted,
};

// The snake_case name that JSON uses.
std::string_view to_string(ErrorCode code);

// Where a problem is: a line of text, a byte of a binary, or a file as a whole.
struct Place {
  std::string file;
  uint32_t line = 0;  // counts from 1; 0 when there is none
  uint32_t column = 0;
  std::optional<uint64_t> offset = {};
};

enum class Severity : uint8_t { Error, Warning };

struct Diagnostic {
  Severity severity = Severity::Error;
  ErrorCode code = ErrorCode::InvalidFormat;
  Place place;
  std::string message;
  std::string source_line = {};  // the text of place.line, for showing a caret
};

using Diagnostics = std::vector<Diagnostic>;

// "k.ptx:3:7: error: ..." or "k.cubin: error: at byte 0x40: ...".
std::string to_string(const Diagnostic& diagnostic);

// The first error among `diagnostics`, or null if they are all warnings.
const Diagnostic* first_error(const Diagnostics& diagnostics);

void append(Diagnostics& to, const Diagnostics& from);

// By line and column. Requires: all are about one file.
void sort_by_place(Diagnostics& diagnostics);

class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic);

  template <class... Args>
  Error(ErrorCode code, Place place, fmt::format_string<Args...> format, Args&&... args)
      : Error(Diagnostic{.code = code,
                         .place = std::move(place),
                         .message = fmt::format(format, std::forward<Args>(args)...)}) {}

  const char* what() const noexcept override { return text_.c_str(); }
  ErrorCode code() const { return diagnostic_.code; }
  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
  std::string text_;
};

}  // namespace kernspect
