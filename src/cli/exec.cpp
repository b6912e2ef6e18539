// `kernspect exec`: starts a program with our libraries in the place of CUDA's, and reports what they found.
#include <filesystem>

#include "base/file.hpp"
#include "base/own_path.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "cli/child_process.hpp"
#include "cli/findings.hpp"
#include "cli/terminal.hpp"
#include "devices/cpu/process_device.hpp"
#include "report/logbook.hpp"

namespace kernspect::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAuditModule = "kernspect-audit.so";

// Returns PREFIX/lib/kernspect/cuda, given that this program is in PREFIX/bin.
fs::path find_dropin_folder() {
  fs::path folder = fs::path(own_folder()).parent_path() / "lib/kernspect/cuda";
  if (!file_exists(folder / kAuditModule)) {
    throw Error(ErrorCode::DeviceUnavailable, {folder / kAuditModule},
                "this file is missing, so this installation cannot run whole programs");
  }
  if (folder.string().find_first_of(":;") == std::string::npos) return folder;
  throw Error(ErrorCode::DeviceUnavailable, {folder}, "the loader cannot use a path with ':' or ';' in it");
}

// Puts `entry` at the front of a list in the environment. What is there already stays, unless it is ours from
// an outer `exec`.
void put_first_in(const char* variable, const std::string& entry) {
  std::vector<std::string> entries = {entry};
  const char* before = std::getenv(variable);
  for (const std::string_view each : split(before != nullptr ? before : "", ':')) {
    if (!each.empty() && each != entry && !each.ends_with(kAuditModule)) entries.emplace_back(each);
  }
  ::setenv(variable, join(entries, ":").c_str(), 1);
}

void prepare_environment(const ExecOptions& options, const Journal& journal) {
  const fs::path folder = find_dropin_folder();
  put_first_in("LD_AUDIT", folder / kAuditModule);
  // Some clients look for the driver by themselves, and not through the loader.
  put_first_in("LD_LIBRARY_PATH", folder);
  ::setenv(kJournalVariable, journal.path().c_str(), 1);
  ::setenv("TRITON_DEFAULT_BACKEND", "kernspect", 0);
  if (options.gpu) ::setenv("KERNSPECT_GPU", options.gpu->c_str(), 1);
  // A bad setting is bad usage, and should not be left for the program to stumble on.
  const char* gpu = std::getenv("KERNSPECT_GPU");
  make_cpu_device(options.gpu || (gpu != nullptr && *gpu != '\0') ? std::optional(parse_gpu_to_imitate(gpu))
                                                                  : std::nullopt);
}

// The program has the terminal too, so progress comes as whole lines, and ever more seldom.
class ProgressLines {
 public:
  explicit ProgressLines(const JournalHeader& header) : header_(header) {}

  void show_if_due() {
    constexpr double kLongestGap = 30;
    const double seconds = stopwatch_.milliseconds() / 1000;
    const uint64_t launches = header_.launches;
    const uint64_t blocks = header_.blocks;
    if (seconds < due_ || (blocks == 0 && launches == shown_launches_)) return;
    due_ = seconds + std::min(seconds, kLongestGap);
    shown_launches_ = launches;
    std::string text =
        fmt::format("{:.0f} s, {} {}", seconds, launches, launches == 1 ? "launch" : "launches");
    if (blocks != 0)
      text += fmt::format("; {} is at block {} of {}", kernel_name(), std::min(header_.block + 1, blocks),
                          blocks);
    print_message("kernspect: " + text);
  }

 private:
  std::string kernel_name() const {
    std::string name(header_.kernel.begin(), header_.kernel.end());
    name.resize(std::min({name.find('\0'), name.find('('), name.size()}));
    return printable(name.starts_with("void ") ? name.substr(5) : name);
  }

  const JournalHeader& header_;
  Stopwatch stopwatch_;
  double due_ = 2;
  uint64_t shown_launches_ = 0;
};

// Adds what this run has found to the journal of an outer `exec`. A test that runs under `exec` may itself be
// one of many under another.
void pass_on(const Execution& execution, const Journal& outer) {
  outer.header().launches += execution.launches;
  outer.header().caveats |= execution.caveats;
  if (execution.architecture != 0) outer.header().architecture = execution.architecture;
  for (auto [entry, count, claimed] : execution.entries) {
    entry.was_shown = outer.shares_standard_error();
    outer.append(entry, count);
    if (claimed != 0) outer.append_claim(entry.key, claimed);
  }
}

// Adds the checks of an outer `exec`. That one reports what has been checked, so an inner one must check no
// less.
CheckOptions with_outer_checks(CheckOptions checks, const CheckOptions& outer) {
  if (outer.bounds) add_checks(checks, join(names_of_checks(outer, true), ","));
  checks.profile |= outer.profile;
  if (!checks.seed) checks.seed = outer.seed;
  return checks;
}

void pass_suppressions(const Suppressions& own, bool has_outer) {
  const char* outer = has_outer ? std::getenv(kSuppressionsVariable) : nullptr;
  const std::string text = (outer != nullptr ? outer : "") + own.text();
  if (text.empty()) {
    ::unsetenv(kSuppressionsVariable);
  } else {
    ::setenv(kSuppressionsVariable, text.c_str(), 1);
  }
}

}  // namespace

ExitCode exec_command(const Options& options) {
  const ExecOptions& exec = options.exec;
  const Suppressions suppressions = prepare_report(options.report, exec.command);
  const std::unique_ptr<Journal> outer = Journal::inherit();
  ExecSettings settings = exec.settings;
  settings.checks =
      with_outer_checks(options.report.checks, outer ? outer->header().settings.checks : CheckOptions{});
  const std::unique_ptr<Journal> journal = Journal::create(settings);
  prepare_environment(exec, *journal);
  pass_suppressions(suppressions, outer != nullptr);

  ProgressLines progress(journal->header());
  const bool shows_progress = ::isatty(STDERR_FILENO) == 1;
  const int code = run_child(exec.command, [&] {
    if (shows_progress) progress.show_if_due();
  });

  const Execution execution = journal->read();
  if (outer) pass_on(execution, *outer);
  // Under ctest, for one, a test's own standard error is hidden, so what it was told is told again here.
  finish_report(options.report, execution, code);
  return code == 0 && execution.has_failed() ? kRefused : static_cast<ExitCode>(code);
}

}  // namespace kernspect::cli
