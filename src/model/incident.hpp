// Something that the user of a whole program must hear of, whatever the program does with its error code.
#pragma once

#include "model/finding.hpp"

namespace kernspect {

// Where host code called CUDA. A member is empty if the program's symbols and debug information do not tell
// it.
struct HostCall {
  std::string name;  // of CUDA's function
  std::string caller = {};
  std::string file = {};
  uint32_t line = 0;
  std::string binary = {};
  uint64_t offset = 0;  // in `binary`, as addr2line takes it
};

struct AllocationHistory {
  uint64_t address = 0;
  uint64_t size = 0;
  HostCall made;
  std::optional<HostCall> freed = {};
};

// The severity, and whether the finding has a kind, say what happened:
//
// - An error with a kind is a bug of the program.
// - An error with no kind is work that the program asked for, and that we did not do.
// - A warning with a kind is a likely bug.
struct Incident {
  Finding finding;
  ErrorCode code = ErrorCode::KernelFault;
  Severity severity = Severity::Error;
  std::optional<HostCall> call = {};  // the call that was refused
  std::optional<AllocationHistory> allocation = {};
};

}  // namespace kernspect
