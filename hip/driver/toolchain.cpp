#include "hip/driver/toolchain.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/own_path.hpp"
#include "base/text.hpp"

namespace kernspect::hip {
namespace {

namespace fs = std::filesystem;

volatile std::sig_atomic_t is_interrupted = 0;

// So that a printed command can be pasted into a shell.
std::string quote_for_shell(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n'\"\\$`*?[]{}()<>|&;#~!") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

// `pattern`'s one `*` stands for a version.
std::string find_library(const std::string& pattern, const char* package) {
  const size_t star = pattern.find("*/");
  std::error_code ignored;
  if (star == std::string::npos && file_exists(pattern)) return pattern;
  for (const auto& version :
       fs::directory_iterator(star == std::string::npos ? "" : pattern.substr(0, star), ignored)) {
    const fs::path path = version.path() / pattern.substr(star + 2);
    if (file_exists(path)) return path;
  }
  throw Error(ErrorCode::FileNotFound, {}, "the device needs {}; install the package {}", pattern, package);
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string quote_for_assembler(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text)
    quoted += c == '"' || c == '\\' || c == '\n' ? fmt::format("\\{:03o}", int{c}) : std::string(1, c);
  return quoted + '"';
}

void outlive_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, [](int) { is_interrupted = 1; }) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  path_ = fs::absolute(parent != nullptr && *parent != '\0' ? parent : "/tmp") / "kernspect-hipcc-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr)
    throw Error(ErrorCode::WriteFailed, {path_}, "cannot make a temporary folder: {}", std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Toolchain::Toolchain(const Options& options, const TemporaryFolder& temporaries)
    : options_(options),
      temporaries_(temporaries),
      resources_(fs::path(own_folder()).parent_path() / "lib/kernspect/hip") {
  if (!file_exists(resource("plugin.so")))
    throw Error(ErrorCode::FileNotFound, {resources_},
                "kernspect-hipcc's own files are missing; install it again");
}

std::string Toolchain::resource(const std::string& name) const {
  return name.empty() ? resources_ : resources_ + "/" + name;
}

void Toolchain::run(const std::string& program, const char* package, const Words& arguments,
                    const std::string& log, int logged) const {
  Words words = Words{program} + arguments;
  std::vector<char*> pointers;
  std::string shown;
  for (std::string& word : words) {
    pointers.push_back(word.data());
    shown += quote_for_shell(word) + " ";
  }
  pointers.push_back(nullptr);
  if (options_.is_verbose) fmt::print(stderr, "{}\n", printable(trim(shown)));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!log.empty())
    posix_spawn_file_actions_addopen(&actions, logged, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, program.c_str(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw Error(ErrorCode::FileNotFound, {}, "cannot run {}: {}{}", program, std::strerror(error),
                package != nullptr ? fmt::format("; install the package {}", package) : "");
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (is_interrupted == 0 && WIFSIGNALED(status))
    throw Error(ErrorCode::ValidationFailed, {}, "{} ended with the signal {}", program,
                ::strsignal(WTERMSIG(status)));
  if (is_interrupted != 0 || status != 0) throw ToolFailed();
}

void Toolchain::compile(const Words& arguments) const {
  run(kClang, "clang-19", arguments);
}

void Toolchain::link(const Words& arguments) const {
  const std::string log = temporaries_.path_of("linker.txt");
  const auto show_log = [&log] {
    std::string text(read_file(log).text());
    fmt::print(stderr, "{}", text);
    return text;
  };
  try {
    run("ld.lld-19", "lld-19", arguments, log);
  } catch (const ToolFailed&) {
    if (show_log().find("error: undefined ") != std::string::npos) throw UndefinedSymbol();
    throw;
  }
  show_log();
}

void Toolchain::run_command(const Words& command) const {
  run(command.front(), command.front() == kClang ? "clang-19" : nullptr,
      {command.begin() + 1, command.end()});
}

std::string Toolchain::ask_llvm(const std::string& tool, const Words& arguments) const {
  const std::string answer = temporaries_.path_of("answer.txt");
  run(tool + "-19", "llvm-19", arguments, answer, STDOUT_FILENO);
  return std::string(read_file(answer).text());
}

void Toolchain::run_llvm(const std::string& tool, const Words& arguments) const {
  run(tool + "-19", "llvm-19", arguments);
}

Words Toolchain::device_target(const std::string& extensions) const {
  const bool is_wide = options_.width == 64;
  return {fmt::format("--target=riscv{}-unknown-elf", options_.width),
          (is_wide ? "-march=rv64imafd" : "-march=rv32imaf") + extensions,
          is_wide ? "-mabi=lp64d" : "-mabi=ilp32f"};
}

// Clang's own headers must come after the C++ library's, and before the C library's.
const Words& Toolchain::device_includes() {
  if (!device_includes_.empty()) return device_includes_;
  const std::string log = temporaries_.path_of("includes.txt");
  run(kClang, "clang-19", {"-x", "c++", "-fsyntax-only", "-v", "/dev/null"}, log);
  const Blob content = read_file(log);
  const std::string_view text = content.text();
  const size_t start = text.find("#include <...> search starts here:");
  const size_t end = text.find("End of search list.");
  if (start >= end || end == std::string_view::npos)
    throw Error(ErrorCode::InvalidFormat, {}, "{} -v does not list its header folders", kClang);
  Words flags = {"-nostdlibinc", "-isystem", resource("shim")};
  bool is_after_clang = false;
  for (const std::string_view line : split(text.substr(start, end - start), '\n')) {
    if (!line.starts_with(' ')) continue;
    const std::string folder(trim(line));
    if (file_exists(folder + "/__stddef_size_t.h")) {
      is_after_clang = true;
    } else {
      flags = flags + Words{is_after_clang ? "-idirafter" : "-isystem", folder};
    }
  }
  return device_includes_ = flags;
}

// Of the variants that Debian builds, these are the nearest with no compressed instructions.
Words Toolchain::device_libraries() const {
  const std::string variant = options_.width == 64 ? "rv64ifd/lp64d" : "rv32imf/ilp32f";
  return {
      find_library("/usr/lib/picolibc/riscv64-unknown-elf/lib/" + variant + "/libc.a",
                   "picolibc-riscv64-unknown-elf"),
      find_library("/usr/lib/gcc/riscv64-unknown-elf/*/" + variant + "/libgcc.a", "gcc-riscv64-unknown-elf")};
}

}  // namespace kernspect::hip
