// The one exception type, and the diagnostics that validators collect instead of throwing.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <memory>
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

// What the caller can pass to cure a problem, where front ends spell that differently. A message holds the
// cure's text(), which suits the APIs, and the command line puts its own spelling in that place.
struct Cure {
  enum class Kind : uint8_t { Setting, TypedScalar, RawValue };

  Kind kind = Kind::Setting;
  std::vector<std::string> names = {};  // of the setting, or of the types to choose from
  std::string value = {};               // of the scalar

  static Cure setting(std::string name) { return {Kind::Setting, {std::move(name)}}; }

  // "`grid`", "a scalar of type f32 or u32" or "its bytes".
  std::string text() const;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  ErrorCode code = ErrorCode::InvalidFormat;
  Place place;
  std::string message;
  std::string source_line = {};  // the text of place.line, for showing a caret
  std::shared_ptr<const Cure> cure = {};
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

  // Returns this error, with the cure whose text is in its message.
  Error with(Cure cure) const;

  // Adds a line to the message.
  void add_note(std::string_view note);

  const char* what() const noexcept override { return text_.c_str(); }
  ErrorCode code() const { return diagnostic_.code; }
  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
  std::string text_;
};

}  // namespace kernspect
