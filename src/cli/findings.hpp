// What `run` and `exec` do about their findings, before and after the kernels run.
#pragma once

#include "cli/options.hpp"
#include "report/suppressions.hpp"

namespace kernspect::cli {

// Reads the suppressions. Throws, before anything has run, if the report could not be written or would
// replace one of `inputs`.
Suppressions prepare_report(const ReportOptions& options, std::vector<std::string> inputs);

// Prints what has not been shown yet, and writes the report if one is wanted.
void finish_report(const ReportOptions& options, const Execution& execution,
                   std::optional<int> exit_code = {});

}  // namespace kernspect::cli
