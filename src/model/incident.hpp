// Something that the user of a whole program must hear of, whatever the program does with its error code.
#pragma once

#include "model/finding.hpp"

namespace kernspect {

// Where host code called CUDA. What the program's symbols and debug information do not tell is empty.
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

// An error with a kind is a bug of the program, and one without is work that the program asked for and that
// was not done. A warning with a kind is a likely bug.
struct Incident {
  Finding finding;
  ErrorCode code = ErrorCode::KernelFault;
  Severity severity = Severity::Error;
  std::optional<HostCall> call = {};  // that was refused
  std::optional<AllocationHistory> allocation = {};
};

}  // namespace kernspect
