#include "cli/outputs.hpp"

#include <algorithm>
#include "base/file.hpp"
#include "cli/terminal.hpp"
#include "cli/values.hpp"
#include "sidecar/sidecar.hpp"

namespace kernspect::cli {
namespace {

std::vector<std::string> output_files(const Options& options) {
  std::vector<std::string> paths;
  for (const std::string& text : options.run.saves) paths.push_back(split_assignment(text, kSaveForm).value);
  // The output of `extract` is a folder.
  if (!options.output.empty() && options.output != "-" && options.command != extract_command)
    paths.push_back(options.output);
  if (!options.report.path.empty() && options.command == run_command) paths.push_back(options.report.path);
  return paths;
}

void require_no_input(const std::string& path, const Options& options) {
  const SidecarPaths sidecars = sidecar_paths(options.file);
  std::vector<std::string> inputs = {options.file, sidecars.shared, sidecars.own, sidecars.triton_ir};
  for (const std::string& text : options.run.expectations)
    inputs.push_back(split_assignment(text, kExpectForm).value);
  for (const std::string& input : inputs) {
    if (file_exists(input) && is_same_file(path, input))
      throw Error(ErrorCode::InvalidArgument, {path},
                  "writing this would destroy the command's own input, {}", input);
  }
}

}  // namespace

void check_outputs(const Options& options) {
  const std::vector<std::string> paths = output_files(options);
  if (std::ranges::any_of(paths, is_standard_output)) move_results_to_standard_error();
  for (size_t i = 0; i < paths.size(); ++i) {
    require_writable(paths[i]);
    require_no_input(paths[i], options);
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (!is_same_file(paths[i], paths[earlier])) continue;
      throw Error(ErrorCode::InvalidArgument, {paths[i]}, "{} this file twice{}",
                  paths[i] == options.report.path ? "--save and --report name" : "--save names",
                  paths[i] == paths[earlier] ? "" : ", the first time as " + paths[earlier]);
    }
  }
}

}  // namespace kernspect::cli
