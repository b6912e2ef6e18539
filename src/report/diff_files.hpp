// Two versions of a package are compared file by file, since one kernel's name may be in many of its files.
#pragma once

#include "report/diff.hpp"

namespace kernspect {

struct FileChange {
  // One of these is empty for a file that was added or removed. Both are for a binary that is no package.
  std::string old_name;
  std::string new_name;
  size_t old_kernels = 0;
  size_t new_kernels = 0;
  std::vector<std::string> added_builds = {};    // such as "sm_120 cubin", which no kernel had before
  std::vector<std::string> removed_builds = {};  // which no kernel has any more
  std::vector<std::string> lost_gpus = {};       // on which none of its kernels runs any more
  size_t changes = 0;
  size_t breaking = 0;

  // Returns "added", "removed", "changed" or "same".
  std::string_view status() const;
};

struct Diff {
  std::vector<FileChange> files;
  std::vector<Change> changes;
  Diagnostics warnings;  // about GPU code that was not read, and so not compared
};

Diff compare_versions(const std::vector<Kernel>& old, const std::vector<Kernel>& now);

// Adds the changes of variables, for the files that `diff` has found in both versions.
void add_variable_changes(std::vector<ModuleVariable> old, std::vector<ModuleVariable> now, Diff& diff);

}  // namespace kernspect
