#include <algorithm>

#include "base/text.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {

ExitCode check_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const Inspection inspection = binary.inspect({.depth = Depth::Validation, .lists_variables = true});
  for (const Diagnostic& diagnostic : inspection.diagnostics) print_diagnostic(diagnostic);
  const auto errors =
      static_cast<size_t>(std::ranges::count(inspection.diagnostics, Severity::Error, &Diagnostic::severity));
  const size_t warnings = inspection.diagnostics.size() - errors;

  Json document = start_document("check", inspection.diagnostics);
  document["valid"] = errors == 0;
  document["kernel_count"] = inspection.kernels.size();
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    print_json(document);
  } else {
    const std::string verdict =
        errors == 0 ? styled("ok", Style::Green) + ", " + count_of(inspection.kernels.size(), "kernel")
                    : count_of(errors, "error");
    print_line(fmt::format("{}: {}{}", printable(binary.name()), verdict,
                           warnings == 0 ? "" : ", " + count_of(warnings, "warning")));
  }
  return errors == 0 ? kSuccess : kRefused;
}

}  // namespace kernspect::cli
