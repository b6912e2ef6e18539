#include "cli/common.hpp"

#include "base/text.hpp"
#include "loader/source_file.hpp"

namespace kernspect::cli {

Config config_for(const Options& options) {
  Config config = options.config;
  config.progress = show_progress;
  show_progress(0, 1);  // starts its clock
  if (options.verbose) config.log = [](const std::string& line) { print_message(printable(line)); };
  return config;
}

Binary open_binary(const Options& options, const std::string& path) {
  return Binary::open(path, config_for(options));
}

Binary open_binary_or_source(const Options& options, const std::string& path,
                             const std::optional<Target>& gpu) {
  return kernspect::open_binary_or_source(path, config_for(options), gpu);
}

ExitCode report_failure(const Options& options, const Error& error, Diagnostics warnings,
                        const std::function<void(Json&)>& add_more) {
  print_diagnostic(error.diagnostic());
  if (!options.json || has_lost_output()) return exit_code_for(error.code());
  warnings.push_back(error.diagnostic());
  Json document = start_document("error", spelled_for_command_line(std::move(warnings)));
  if (options.command == run_command) document["findings"] = Json::array();
  if (const Finding* finding = finding_of(error)) add_finding(*finding, document);
  if (add_more) add_more(document);
  try {
    print_json(document);
  } catch (const Error& lost) {
    print_diagnostic(lost.diagnostic());
  }
  return exit_code_for(error.code());
}

ExitCode exit_code_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::FileNotFound:
    case ErrorCode::FileUnreadable:
    case ErrorCode::InvalidFormat:
    case ErrorCode::PtxSyntax:
    case ErrorCode::JsonSyntax:
    case ErrorCode::KernelNotFound:
    case ErrorCode::AmbiguousKernel:
    case ErrorCode::InvalidArgument:
    case ErrorCode::ExtractionFailed:
    case ErrorCode::WriteFailed: return kBadInput;
    default: return kRefused;
  }
}

ExitCode report_diagnostics(const Inspection& inspection) {
  constexpr size_t kMostShown = 20;
  size_t errors = 0;
  size_t warnings = 0;
  for (const Diagnostic& diagnostic : inspection.diagnostics) {
    size_t& count = diagnostic.severity == Severity::Error ? errors : warnings;
    if (++count <= kMostShown) print_diagnostic(diagnostic);
  }
  if (errors > kMostShown || warnings > kMostShown) {
    print_message(fmt::format("{} and {} in all; `kernspect check` shows every one",
                              count_of(errors, "error"), count_of(warnings, "warning")));
  }
  const Diagnostic* error = first_error(inspection.diagnostics);
  if (error == nullptr) return kSuccess;
  return inspection.images_read == 0 || error->code == ErrorCode::JsonSyntax ? exit_code_for(error->code)
                                                                             : kRefused;
}

void report_statistics(const Options& options, const Statistics& statistics, Json& document) {
  if (!options.stats) return;
  document["stats"] = describe_as_json(statistics);
  std::vector<std::string> files;
  files.reserve(statistics.files.size());
  for (const auto& [format, count] : statistics.files)
    files.push_back(fmt::format("{} {}", count, to_string(format)));
  print_message(
      fmt::format("files: {}\nkernels: {} total, {} valid, {} invalid\nmean load time: {:.3f} ms per "
                  "file\nmean validation time: {:.3f} ms per kernel",
                  join(files, ", "), statistics.kernels, statistics.valid_kernels, statistics.invalid_kernels,
                  statistics.mean_load_ms(), statistics.mean_validation_ms()));
}

ExitCode report_kernels(const Options& options, const Binary& binary, const Inspection& inspection,
                        bool with_parameters, const std::function<void()>& print_kernels) {
  const ExitCode code = report_diagnostics(inspection);
  Json document = start_document("inspection", inspection.diagnostics);
  report_statistics(options, binary.statistics(), document);
  const std::vector<Kernel>& kernels = inspection.kernels;
  if (options.json) {
    const auto describe = [&](size_t i) { return describe_as_json(kernels[i], with_parameters); };
    const auto describe_variable = [&](size_t i) { return describe_as_json(inspection.variables[i]); };
    std::vector<JsonList> lists = {{"kernels", kernels.size(), describe}};
    if (with_parameters) lists.push_back({"variables", inspection.variables.size(), describe_variable});
    write_with_lists(document, lists, print);
  } else if (!kernels.empty() || !inspection.variables.empty()) {
    print_kernels();
  } else if (code == kSuccess) {
    print_line(fmt::format("{} has no kernels", printable(binary.name())));
  }
  return code;
}

void print_json(const Json& document) {
  print_line(format_json(document));
}

}  // namespace kernspect::cli
