// How problems are reported. A problem is a Diagnostic: a code, a place and a message. Code that can go on
// after one, such as a validator, collects them in a list. Code that cannot go on throws one inside an Error,
// which is our only family of exceptions. The front ends catch it, so it never crosses the C API.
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

// Only append to this list. ks_status has the same order, and the names reach users through JSON.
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

// Returns the snake_case name that JSON uses.
std::string_view to_string(ErrorCode code);

// Where a problem is: a line of text, a byte of a binary, or a file as a whole.
struct Place {
  std::string file;
  uint32_t line = 0;  // counts from 1; 0 when there is none
  uint32_t column = 0;
  std::optional<uint64_t> offset = {};
};

enum class Severity : uint8_t { Error, Warning };

// What the caller can pass to cure a problem. A C user sets `grid` where a user of the command line gives
// `--grid`, so a library cannot know how to spell its advice. It puts the cure's text() into the message,
// which suits the APIs, and attaches the cure. The command line then replaces that text with its own
// spelling.
struct Cure {
  enum class Kind : uint8_t { Setting, TypedScalar, RawValue };

  Kind kind = Kind::Setting;
  std::vector<std::string> names = {};  // the setting, or the types that a scalar may have
  std::string value = {};               // the number that a TypedScalar would hold

  static Cure setting(std::string name) { return {Kind::Setting, {std::move(name)}}; }

  // Returns a phrase such as "`grid`", "a scalar of type f32 or u32" or "its bytes".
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

// Returns a line such as "k.ptx:3:7: error: ..." or "k.cubin: error: at byte 0x40: ...".
std::string to_string(const Diagnostic& diagnostic);

// Returns the first error among `diagnostics`, or null if they are all warnings.
const Diagnostic* first_error(const Diagnostics& diagnostics);

void append(Diagnostics& to, const Diagnostics& from);

// Sorts by line and column.
// Requires: all are about one file.
void sort_by_place(Diagnostics& diagnostics);

class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic);

  template <class... Args>
  Error(ErrorCode code, Place place, fmt::format_string<Args...> format, Args&&... args)
      : Error(Diagnostic{.code = code,
                         .place = std::move(place),
                         .message = fmt::format(format, std::forward<Args>(args)...)}) {}

  // Returns a copy of this error that carries `cure`. The message must already hold the cure's text().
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
