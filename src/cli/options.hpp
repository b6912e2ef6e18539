// The command line, parsed.
#pragma once

#include "loader/config.hpp"
#include "model/engine.hpp"
#include "report/journal.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect::cli {

enum ExitCode : uint8_t { kSuccess = 0, kRefused = 1, kBadInput = 2 };

struct RunOptions {
  std::vector<std::string> arguments;
  std::vector<std::string> settings;
  std::vector<std::string> saves;
  std::vector<std::string> expectations;
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
  LaunchRequest request;
  std::string device = "auto";
  std::optional<std::string> gpu;
  Engine engine = Engine::Auto;
  uint32_t repeat = 0;
  double timeout_seconds = 0;
  bool watch = false;
};

// The options that `run` and `exec` share.
struct ReportOptions {
  CheckOptions checks;
  std::string suppressions;  // the name of the file
  std::string path;

  bool is_wanted() const { return checks.is_on() || !suppressions.empty() || !path.empty(); }
};

struct ExecOptions {
  std::vector<std::string> command;
  std::optional<std::string> gpu;
  ExecSettings settings;
};

struct Options;
using Command = ExitCode (*)(const Options&);

struct Options {
  Command command = nullptr;
  std::string file;
  std::string other_file;
  std::string kernel;
  std::string output;
  Config config;
  bool json = false;
  bool verbose = false;
  bool stats = false;
  bool images = false;
  bool embeds_metadata = false;
  std::vector<std::string> gpus;
  std::string driver;
  std::string shell;
  std::string language;
  std::optional<uint32_t> top;
  bool shows_all = false;
  RunOptions run;
  ExecOptions exec;
  ReportOptions report;
};

// Leaves `command` null after printing help, the version or completions. Throws InvalidArgument for bad
// usage.
void parse_command_line(std::span<char*> words, Options& options);

ExitCode list_command(const Options& options);
ExitCode inspect_command(const Options& options);
ExitCode extract_command(const Options& options);
ExitCode check_command(const Options& options);
ExitCode sidecar_command(const Options& options);
ExitCode bind_command(const Options& options);
ExitCode compat_command(const Options& options);
ExitCode size_command(const Options& options);
ExitCode diff_command(const Options& options);
ExitCode run_command(const Options& options);
ExitCode exec_command(const Options& options);
ExitCode stub_command(const Options& options);
ExitCode vxbin_command(const Options& options);
ExitCode completion_command(const Options& options);

}  // namespace kernspect::cli
