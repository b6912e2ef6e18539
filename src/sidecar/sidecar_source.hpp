// Where a binary's sidecars are looked for: beside it on disk, or among the files that came with it in a
// package or from memory.
#pragma once

#include <map>
#include <string>

#include "base/file.hpp"

namespace kernspect {

class SidecarSource {
 public:
  SidecarSource() = default;

  // Messages name a file by `prefix` and its path. Requires: `files` outlives this.
  SidecarSource(const std::map<std::string, Blob>& files, std::string prefix)
      : files_(&files), prefix_(std::move(prefix)) {}

  bool has(const std::string& path) const {
    return files_ != nullptr ? files_->contains(path) : file_exists(path);
  }
  Blob read(const std::string& path) const { return files_ != nullptr ? files_->at(path) : read_file(path); }
  std::string name_of(const std::string& path) const { return prefix_ + path; }

 private:
  const std::map<std::string, Blob>* files_ = nullptr;
  std::string prefix_;
};

}  // namespace kernspect
