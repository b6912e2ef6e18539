// Opens CUDA source as a binary. nvcc compiles it twice at once: optimised, for the code that runs, and with
// -G, for the types. Only a file that the user names is ever compiled.
#pragma once

#include "loader/binary.hpp"
#include "loader/nvcc.hpp"

namespace kernspect {

// Returns true for a `.cu` file. Source has no mark in its content, so this is the one format that goes by
// the extension.
bool is_source_file(const std::string& path);

// Compiles a `.cu` file for `config.arch`, or else `gpu`, or else sm_80. It opens anything else as it is.
Binary open_binary_or_source(const std::string& path, Config config, const std::optional<Target>& gpu = {},
                             std::shared_ptr<StatisticsCounter> statistics = nullptr);

// Opens what `release` is to take its types from, which is a build with debug information or a `.cu` file.
// The latter is compiled for each target of `release`, and for the host too, so that the two sides can be
// compared.
Binary open_for_types(const std::string& path, const Binary& release);

// Compiles a `.cu` file as open_binary_or_source() does, but in the background, for a caller that cannot
// wait.
class SourceBuild {
 public:
  SourceBuild(std::string path, Config config, const std::optional<Target>& gpu);

  bool is_done() { return release_.is_done() && typed_.is_done(); }

  // open() and inputs() wait for nvcc. See NvccRun.
  Binary open(std::shared_ptr<StatisticsCounter> statistics);
  std::vector<std::string> inputs();
  bool may_have_missed(const std::string& path) const { return release_.may_have_missed(path); }

 private:
  std::string path_;
  Config config_;
  NvccRun release_;
  NvccRun typed_;
};

}  // namespace kernspect
