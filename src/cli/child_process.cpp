#include "cli/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"

namespace kernspect::cli {
namespace {

// If the program cannot be started, the cause goes to `failures`.
[[noreturn]] void become(char* const* words, const sigset_t& mask, int failures) {
  // A test's timeout may kill us alone, which must not leave the program running.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  ::execvp(words[0], words);
  const int cause = errno;
  ::_exit(::write(failures, &cause, sizeof cause) > 0 ? 0 : 1);
}

pid_t start(std::vector<std::string> command, const sigset_t& mask) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    fail_on_file(ErrorCode::FileUnreadable, command.front(), "run it");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) fail_on_file(ErrorCode::FileUnreadable, command.front(), "run it");
  if (child == 0) become(words.data(), mask, writing.get());
  writing.close();
  int cause = 0;
  if (::read(reading.get(), &cause, sizeof cause) <= 0) return child;
  const std::string& name = command.front();
  if (cause == ENOENT && name.find('/') == std::string::npos && ::access(name.c_str(), X_OK) == 0)
    throw Error(ErrorCode::FileNotFound, {name}, "there is no such program on PATH; did you mean ./{}?",
                printable(name));
  fail_on_file(cause == ENOENT ? ErrorCode::FileNotFound : ErrorCode::FileUnreadable, name, "run it", cause);
}

}  // namespace

int run_child(const std::vector<std::string>& command, const std::function<void()>& on_tick) {
  constexpr int kSignalled = 128;
  constexpr timespec kTick = {0, 250'000'000};
  sigset_t awaited;
  sigset_t before;
  ::sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2})
    ::sigaddset(&awaited, signal);
  // A parent that ignores this would leave us no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &awaited, &before);
  const pid_t child = start(command, before);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t received{};
    const int signal = ::sigtimedwait(&awaited, &received, &kTick);
    // What a terminal sends, such as Ctrl-C, has reached the program already.
    if (signal > 0 && signal != SIGCHLD && received.si_code != SI_KERNEL) ::kill(child, signal);
    on_tick();
  }
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const int signal = WTERMSIG(status);
  if (signal != SIGINT && signal != SIGPIPE)
    print_message(fmt::format("kernspect: {} was ended by signal {} ({})", printable(command.front()), signal,
                              ::strsignal(signal)));
  return kSignalled + signal;
}

}  // namespace kernspect::cli
