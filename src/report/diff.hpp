// What changed between two versions, and whether a caller of the old one would break.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"

namespace kernspect {

struct Change {
  std::string_view kind;  // one of the words that docs/release-questions.md lists
  bool is_breaking = false;
  std::string message;
  std::optional<uint32_t> parameter = {};
  std::string kernel = {};
  std::vector<std::string> builds = {};  // "sm_80 cubin", for each that it was seen in
};

// Of two builds of one kernel. A fact that either side lacks is never a change.
std::vector<Change> compare_parameters(const Kernel& old, const Kernel& now);
std::vector<Change> compare_builds(const Kernel& old, const Kernel& now);

std::vector<Change> compare_versions(const std::vector<Kernel>& old, const std::vector<Kernel>& now);

}  // namespace kernspect
