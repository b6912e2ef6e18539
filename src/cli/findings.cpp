#include "cli/findings.hpp"

#include "base/file.hpp"
#include "report/execution_report.hpp"

namespace kernspect::cli {

Suppressions prepare_report(const ReportOptions& options, std::vector<std::string> inputs) {
  inputs.push_back(options.suppressions);
  if (!options.path.empty()) require_writable(options.path);
  for (const std::string& input : inputs) {
    if (options.path.empty() || !file_exists(input) || !is_same_file(options.path, input)) continue;
    throw Error(ErrorCode::InvalidArgument, {options.path},
                "writing this would destroy the command's own input, {}", input);
  }
  return options.suppressions.empty() ? Suppressions() : Suppressions::read(options.suppressions);
}

void finish_report(const ReportOptions& options, const Execution& execution, std::optional<int> exit_code) {
  std::fputs(execution_in_words(execution).c_str(), stderr);
  if (!options.path.empty())
    write_file(options.path,
               {as_bytes(format_report(execution_document(execution, exit_code), options.path))});
}

}  // namespace kernspect::cli
