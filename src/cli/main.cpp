#include <csignal>

#include "base/limits.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {
namespace {

ExitCode fail(const Diagnostic& diagnostic, const Options& options) {
  print_diagnostic(diagnostic);
  try {
    if (options.json && std::ferror(stdout) == 0) print_json(start_document("error", {diagnostic}));
  } catch (const Error& lost) {
    print_diagnostic(lost.diagnostic());
  }
  return exit_code_for(diagnostic.code);
}

ExitCode run(std::span<char*> words) {
  Options options;
  try {
    set_limits("");  // a malformed KERNSPECT_LIMITS is bad usage, and no fault of any file
    parse_command_line(words, options);
    const ExitCode code = options.command != nullptr ? options.command(options) : kSuccess;
    finish_output();
    return code;
  } catch (const Error& error) {
    return fail(error.diagnostic(), options);
  } catch (const std::bad_alloc&) {
    return fail({.code = ErrorCode::LimitExceeded, .place = {options.file}, .message = "out of memory"},
                options);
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
