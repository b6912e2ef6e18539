// `kernspect exec`: starts a program with our libraries in the place of CUDA's, and reports what they found.
#include <filesystem>

#include "base/file.hpp"
#include "base/own_path.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "cli/child_process.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "devices/cpu/process_device.hpp"
#include "report/incident_report.hpp"

namespace kernspect::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAuditModule = "kernspect-audit.so";

// We are in PREFIX/bin.
fs::path find_dropin_folder() {
  fs::path folder = fs::path(own_folder()).parent_path() / "lib/kernspect/cuda";
  if (!file_exists(folder / kAuditModule)) {
    throw Error(ErrorCode::DeviceUnavailable, {folder / kAuditModule},
                "this file is missing, so this installation cannot run whole programs");
  }
  if (folder.string().find_first_of(":;") == std::string::npos) return folder;
  throw Error(ErrorCode::DeviceUnavailable, {folder}, "the loader cannot use a path with ':' or ';' in it");
}

void check_report_path(const ExecOptions& options) {
  require_writable(options.report);
  for (const std::string& word : options.command) {
    if (file_exists(word) && is_same_file(options.report, word))
      throw Error(ErrorCode::InvalidArgument, {options.report},
                  "writing this would destroy the command's own input, {}", word);
  }
}

// What is there already stays, unless it is ours from an outer `exec`.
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

// Under ctest, for one, a test's own standard error is hidden, so what it was told is told again here.
bool summarize(std::span<const CountedEntry> entries) {
  std::array<uint64_t, 3> counts{};
  uint64_t times = 0;
  for (const auto& [entry, count] : entries) {
    if (!entry.was_shown) std::fputs(entry.text.c_str(), stderr);
    ++counts.at(static_cast<size_t>(entry.list));
    if (entry.list == EntryList::Findings) times += count;
  }
  const auto [findings, errors, warnings] = counts;
  std::vector<std::string> parts;
  if (findings != 0)
    parts.push_back(count_of(findings, "finding") +
                    (times > findings ? fmt::format(", met {} times", times) : ""));
  if (errors != 0) parts.push_back(count_of(errors, "error"));
  if (!parts.empty()) print_message("kernspect: " + join(parts, "; "));
  return !parts.empty();
}

// A test that runs under `exec` may itself be one of many under another.
void pass_on(std::span<const CountedEntry> entries, const JournalHeader& header, const Journal& outer) {
  outer.header().launches += header.launches;
  if (header.architecture != 0) outer.header().architecture = header.architecture.load();
  for (auto [entry, count] : entries) {
    entry.was_shown = outer.shares_standard_error();
    outer.append(entry);
    while (--count != 0) outer.append_repeat(entry.key);
  }
}

}  // namespace

ExitCode exec_command(const Options& options) {
  const ExecOptions& exec = options.exec;
  if (!exec.report.empty()) check_report_path(exec);
  const std::unique_ptr<Journal> outer = Journal::inherit();
  const std::unique_ptr<Journal> journal = Journal::create(exec.settings);
  prepare_environment(exec, *journal);

  ProgressLines progress(journal->header());
  const bool shows_progress = ::isatty(STDERR_FILENO) == 1;
  const int code = run_child(exec.command, [&] {
    if (shows_progress) progress.show_if_due();
  });

  const std::vector<CountedEntry> entries = journal->read();
  const bool has_failed = summarize(entries);
  if (outer) pass_on(entries, journal->header(), *outer);
  if (!exec.report.empty())
    write_file(exec.report, {as_bytes(execution_document(entries, journal->header(), code))});
  return code == 0 && has_failed ? kRefused : static_cast<ExitCode>(code);
}

}  // namespace kernspect::cli
