#include <csignal>

#include "base/limits.hpp"
#include "cli/common.hpp"
#include "cli/outputs.hpp"

namespace kernspect::cli {
namespace {

ExitCode run(std::span<char*> words) {
  // Bad usage is reported as JSON too, though the parser stops before it sees this flag.
  // After `exec`, it would be the program's.
  const bool is_exec = !words.empty() && words.front() == std::string_view("exec");
  Options options{.json = !is_exec && std::ranges::count(words, std::string_view("--json")) > 0};
  try {
    set_limits("");  // a malformed KERNSPECT_LIMITS is bad usage, and no fault of any file
    parse_command_line(words, options);
    if (options.command != nullptr) check_outputs(options);
    const ExitCode code = options.command != nullptr ? options.command(options) : kSuccess;
    finish_output();
    return code;
  } catch (const Error& error) {
    return report_failure(options, error);
  } catch (const std::bad_alloc&) {
    return report_failure(options, Error(ErrorCode::LimitExceeded, {options.file}, "out of memory"));
  }
}

}  // namespace
}  // namespace kernspect::cli

int main(int count, char** words) {
  // A closed pipe or a file too large is then an error like any other, and leaves no draft behind.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return kernspect::cli::run(std::span(words, count).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kernspect: internal error: %s\n", error.what());
    return kernspect::cli::kBadInput;
  }
}
