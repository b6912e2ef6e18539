// What every command does before and after its own work.
#pragma once

#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "report/inspection_json.hpp"

namespace kernspect::cli {

Binary open_binary(const Options& options, const std::string& path);

ExitCode exit_code_for(ErrorCode code);

// Prints the inspection's diagnostics. It is bad input if nothing at all could be read.
ExitCode report_diagnostics(const Inspection& inspection);

// With --stats, prints the statistics, and adds them to `document`.
void report_statistics(const Options& options, const Binary& binary, Json& document);

// Reports an inspection as JSON, or else through `print_kernels` if it has any.
ExitCode report_kernels(const Options& options, const Binary& binary, const Inspection& inspection,
                        bool with_parameters, const std::function<void()>& print_kernels);

void print_json(const Json& document);

}  // namespace kernspect::cli
