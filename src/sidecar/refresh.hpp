// Writes a new sidecar, or brings an old one up to date with its code.
#pragma once

#include <functional>

#include "sidecar/described_code.hpp"

namespace kernspect {

struct RefreshResult {
  enum class Action : uint8_t { Created, Updated, Unchanged };

  std::string path;
  Action action = Action::Unchanged;
  std::vector<std::string> changes;  // to values that were there before
  std::string backup;                // of the old file, made whenever there are such changes
  Diagnostics warnings;
};

// `kernels` has each kernel of `binary` once, with the code's facts alone.
// `code` has digests if there are source types to write. Otherwise `list_digests` gives them, if they are
// needed. Throws, and writes nothing, if the old file cannot be read, or has stale types that nothing
// replaces.
RefreshResult refresh_sidecar(const std::string& binary, const std::vector<Kernel>& kernels,
                              DescribedCode code, const std::function<std::set<std::string>()>& list_digests);

}  // namespace kernspect
