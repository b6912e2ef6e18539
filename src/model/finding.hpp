// What went wrong in a running kernel, as data. A front end decides how to show it.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// Only append to this list, since the names reach users through JSON.
enum class FindingKind : uint8_t {
  OutOfBounds,
  Misaligned,
  UseAfterFree,
  BadAccess,
  Sync,
  Deadlock,
  Trap,
  Launch,
  Race,
  Uninitialized,
  Leak,
};

// Returns the snake_case name that JSON uses.
std::string_view to_string(FindingKind kind);
std::optional<FindingKind> parse_finding_kind(std::string_view name);

struct SourceFrame {
  std::string file;
  uint32_t line = 0;
};

// One thread at one instruction.
struct ThreadPlace {
  Dim3 block = {};
  Dim3 thread = {};
  uint32_t ptx_line = 0;  // 0 if it is unknown, as is `line`
  std::string file = {};  // of the source, if the PTX has line information
  uint32_t line = 0;
  std::vector<SourceFrame> callers = {};  // into which that line was inlined, innermost first

  bool has_thread = true;   // It is false for the host, and where the thread is not known.
  std::string action = {};  // what was done here, such as "write", if the finding has several places
  std::string kernel = {};  // if it is another than the finding's
  std::string host = {};    // the call and its caller, for a place in the host's code
};

// Returns a key by which repeats of a finding are merged. It is equal for places on one line of the source
// that were inlined from the same callers, or on one line of the PTX where there is no source.
std::string key_of_line(const ThreadPlace& place);

// Returns true if the frame is in a header of CUDA, of Triton or of the system.
bool is_in_header_of_others(const SourceFrame& frame);

// Returns the innermost line of a place that is the user's own, and in no such header.
SourceFrame own_frame_of(const ThreadPlace& place);

// Facts with which a caller can explain a fault further, as by saying who made the allocation.
struct FaultDetail {
  uint64_t address = 0;     // the address of an access that led to no allocation
  uint64_t allocation = 0;  // the start of the allocation that an access was meant for
  bool is_assertion = false;
};

struct Finding {
  // Nothing where the launch ended with no bug found: at a timeout, an interruption or an instruction that
  // the device lacks.
  std::optional<FindingKind> kind;
  std::string kernel;
  std::string message;              // what happened, without where
  std::vector<ThreadPlace> places;  // the first is where it happened, and the others took part
  FaultDetail detail = {};
  std::string advice = {};  // what is missing, and the usual cure
  uint64_t count = 1;
};

// An error that ends a launch. Its message is the finding in words.
class KernelError : public Error {
 public:
  // `where` has the error's code and its place in the PTX. Requires: the finding has a place.
  KernelError(Diagnostic where, Finding finding);

  const Finding& finding() const { return finding_; }

 private:
  Finding finding_;
};

// Returns the finding of a KernelError, or null for any other error.
const Finding* finding_of(const Error& error);

}  // namespace kernspect
