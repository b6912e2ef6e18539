// Writes a new sidecar, or brings an old one up to date with its code.
#pragma once

#include "sidecar/sidecar.hpp"

namespace kernspect {

struct RefreshResult {
  enum class Action : uint8_t { Created, Updated, Unchanged };

  std::string path;
  Action action = Action::Unchanged;
  std::vector<std::string> changes;  // to values that were there before
  std::string backup;                // of the old file, made whenever there are such changes
};

// `kernels` has each kernel of `binary` once, with the code's facts alone.
// Throws, and writes nothing, if the old file cannot be read.
RefreshResult refresh_sidecar(const std::string& binary, const std::vector<Kernel>& kernels);

}  // namespace kernspect
