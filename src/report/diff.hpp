// What changed between two versions, and whether a caller of the old one would break.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"
#include "model/variable.hpp"

namespace kernspect {

struct Change {
  std::string_view kind;  // one of the words that docs/release-questions.md lists
  bool is_breaking = false;
  std::string message;
  std::optional<uint32_t> parameter = {};
  std::string kernel = {};
  std::string file = {};                 // of a package
  std::vector<std::string> builds = {};  // "sm_80 cubin", for each that it was seen in
  bool is_of_variable = false;           // so `kernel` is a variable's symbol
};

// These compare two builds of one kernel. A fact that either side lacks is never a change.
std::vector<Change> compare_parameters(const Kernel& old, const Kernel& now);
std::vector<Change> compare_builds(const Kernel& old, const Kernel& now);

// Compares all the variables in two versions of one file. Each may be there once for each image.
std::vector<Change> compare_variables(std::span<const ModuleVariable> old,
                                      std::span<const ModuleVariable> now);

// Compares two versions of one variable.
std::vector<Change> compare_variable(const ModuleVariable& old, const ModuleVariable& now);

// Returns what the change is about, for people, as in "step(Params)" or "variable fx::lens".
std::string subject_of(const Change& change);

using Builds = std::vector<const Kernel*>;

// Compares all the kernels in two versions of one file.
std::vector<Change> compare_kernels(const Builds& old, const Builds& now);

// Returns the kinds and targets, such as "sm_80 cubin", that only `these` have.
std::vector<std::string> builds_only_in(const Builds& these, const Builds& others);

// Returns the GPUs on which one of the old builds runs, and none of the new.
std::vector<std::string> lost_gpus(const Builds& old, const Builds& now);

}  // namespace kernspect
