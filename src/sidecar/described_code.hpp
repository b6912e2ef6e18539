// The part of a sidecar that comes with source types: which code they are true of, and the types of
// variables.
#pragma once

#include <set>

#include "sidecar/sidecar.hpp"

namespace kernspect {

inline constexpr const char* kDescribedCodeKey = "described_code";

struct DescribedCode {
  std::set<std::string> digests = {};  // one for each image; empty if the sidecar is tied to no code
  std::map<std::string, Stated<Field>> variables = {};  // by symbol
  Diagnostic where = {};
};

// Returns the error for a sidecar that lies beside `binary`, but describes other code.
Diagnostic stale_sidecar(const DescribedCode& code, const std::string& binary);

// Leaves in `entry` only what a person would have written, and nothing that follows from the code.
void forget_types(SidecarKernel& entry);

}  // namespace kernspect
