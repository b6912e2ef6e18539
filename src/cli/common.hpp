// What every command does before and after its own work.
#pragma once

#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "report/inspection_json.hpp"

namespace kernspect::cli {

// Returns the loader's options, with progress and logging going to the terminal.
Config config_for(const Options& options);

Binary open_binary(const Options& options, const std::string& path);

// Opens a binary, or compiles a `.cu` file and opens the result. It compiles for `gpu` unless the options
// name an architecture.
Binary open_binary_or_source(const Options& options, const std::string& path,
                             const std::optional<Target>& gpu = {});

// Prints the error that ends a command, and with --json the document `error`, which also lists `warnings`.
ExitCode report_failure(const Options& options, const Error& error, Diagnostics warnings = {},
                        const std::function<void(Json&)>& add_more = {});

ExitCode exit_code_for(ErrorCode code);

// Prints the inspection's diagnostics. The exit code is that of bad input if nothing at all could be read.
ExitCode report_diagnostics(const Inspection& inspection);

// With --stats, prints the statistics, and adds them to `document`.
void report_statistics(const Options& options, const Statistics& statistics, Json& document);

// Reports an inspection as JSON, or else through `print_kernels` if it has any kernels or variables.
ExitCode report_kernels(const Options& options, const Binary& binary, const Inspection& inspection,
                        bool with_parameters, const std::function<void()>& print_kernels);

void print_json(const Json& document);

}  // namespace kernspect::cli
