#include "loader/nvcc.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string find_nvcc(const std::string& source) {
  if (std::string named = environment_value("CUDACXX"); !named.empty()) return named;
  const std::string path = environment_value("PATH");
  std::vector<std::string> folders;
  for (const std::string_view folder : split(path, ':')) folders.emplace_back(folder);
  for (const char* home : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string folder = environment_value(home); !folder.empty())
      folders.push_back(folder + "/bin");
  }
  folders.emplace_back("/usr/local/cuda/bin");
  for (const std::string& folder : folders) {
    if (!folder.empty() && ::access((folder + "/nvcc").c_str(), X_OK) == 0) return folder + "/nvcc";
  }
  throw Error(
      ErrorCode::FileNotFound, {source},
      "this is CUDA source, and there is no nvcc to compile it; put nvcc on PATH, or name it in CUDACXX");
}

bool is_plain_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) ||
           std::string_view("_./=+-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return std::ranges::all_of(text, is_plain);
}

// Returns true if a source file's path can be an argument. nvcc puts it in double quotes, within which spaces
// and other alphabets do no harm.
bool is_plain_path(std::string path) {
  std::erase_if(path, [](char c) { return c == ' ' || static_cast<unsigned char>(c) >= 0x80; });
  return is_plain_word(path);
}

std::string as_directive(const std::string& definition) {
  const auto is_letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  if (definition.empty() || !is_letter(definition[0]) ||
      definition.find_first_of("\r\n") != std::string::npos || definition.ends_with('\\')) {
    throw Error(ErrorCode::InvalidArgument, {},
                "'{}' is no definition; write NAME or NAME=VALUE, on one line", printable(definition));
  }
  const size_t sign = definition.find('=');
  return fmt::format("#define {} {}\n", definition.substr(0, sign),
                     sign == std::string::npos ? "1" : definition.substr(sign + 1));
}

// Refuses a source that nvcc cannot read, since its own complaints would not name the cause.
void check_source_text(const std::string& source) {
  const Blob content = read_file(source);
  if (content.text().starts_with("\xff\xfe") || content.text().starts_with("\xfe\xff"))
    throw Error(ErrorCode::InvalidFormat, {source},
                "this source is UTF-16, which nvcc cannot read; save it as UTF-8");
  if (absolute_path(source).find_first_of("\"\r\n") != std::string::npos)
    throw Error(ErrorCode::InvalidArgument, {source},
                "nvcc cannot take a path with a double quote or a line break");
}

std::vector<std::string> environment_for(std::vector<std::string> include_folders,
                                         const std::string& scratch) {
  for (const std::string& folder : include_folders) {
    if (folder.find(':') != std::string::npos)
      throw Error(ErrorCode::InvalidArgument, {folder},
                  "a folder of headers cannot have a colon in its path");
  }
  if (std::string more = environment_value("CPATH"); !more.empty())
    include_folders.push_back(std::move(more));
  std::vector<std::string> variables = {"TMPDIR=" + scratch};
  if (!include_folders.empty()) variables.push_back("CPATH=" + join(include_folders, ":"));
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (!variable.starts_with("TMPDIR=") && !variable.starts_with("CPATH=")) variables.emplace_back(variable);
  }
  return variables;
}

std::vector<char*> as_c_list(std::vector<std::string>& words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (std::string& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

// Starts a command with its output going to `log`. The caller may be any thread of any program, so the child
// gets default signal settings, and not the caller's.
pid_t spawn_with_log(std::vector<std::string> command, std::vector<std::string> environment,
                     const std::string& log) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_APPEND, 0);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t settings;
  ::posix_spawnattr_init(&settings);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&settings, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&settings, &signals);
  ::posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int cause = ::posix_spawnp(&child, command.front().c_str(), &files, &settings,
                                   as_c_list(command).data(), as_c_list(environment).data());
  ::posix_spawnattr_destroy(&settings);
  ::posix_spawn_file_actions_destroy(&files);
  if (cause != 0) fail_on_file(ErrorCode::FileNotFound, command.front(), "run it", cause);
  return child;
}

// Returns the files in the rule that nvcc writes for make. Each is on a line of its own, as in `    /a/b\ c.h
// \`.
std::vector<std::string> files_in_rule(std::string_view rule) {
  std::vector<std::string> files;
  for (std::string_view line : split(rule.substr(std::min(rule.find(" : "), rule.size())), '\n')) {
    if (line.starts_with(" : ")) line.remove_prefix(3);
    if (line.ends_with(" \\")) line.remove_suffix(2);
    std::string path(trim(line));
    for (size_t at = path.find("\\ "); at != std::string::npos; at = path.find("\\ ", at + 1))
      path.erase(at, 1);
    if (!path.empty()) files.push_back(std::move(path));
  }
  return files;
}

// Returns the files that the messages name on the way to an error. This stands in for the rule, which the
// preprocessor does not write when it fails.
std::vector<std::string> files_in_messages(std::string_view messages,
                                           const std::vector<std::string>& folders) {
  std::vector<std::string> files;
  for (std::string_view line : split(messages, '\n')) {
    line = trim(line);
    for (const std::string_view start : {"In file included from ", "from "}) {
      if (line.starts_with(start)) line.remove_prefix(start.size());
    }
    const std::filesystem::path file = line.substr(0, line.find(':'));
    if (!file_exists(file) || is_folder(file)) continue;
    files.push_back(file);
    constexpr std::string_view kFatal = ": fatal error: ";
    if (line.find(kFatal) == std::string_view::npos) continue;
    std::string_view missing = line.substr(line.find(kFatal) + kFatal.size());
    // GCC says `x.h: No such file or directory`, and Clang `'x.h' file not found`.
    missing = missing.starts_with('\'') ? missing.substr(1, missing.rfind('\'') - 1)
                                        : missing.substr(0, missing.rfind(':'));
    files.push_back(file.parent_path() / missing);
    for (const std::string& folder : folders) files.push_back(std::filesystem::path(folder) / missing);
  }
  return files;
}

}  // namespace

NvccRun::Scratch::Scratch() {
  // This path goes through nvcc's shell too.
  const std::string wanted = environment_value("TMPDIR");
  path_ = (!wanted.empty() && is_plain_word(wanted) ? absolute_path(wanted) : "/tmp") + "/kernspect-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr)
    fail_on_file(ErrorCode::WriteFailed, path_, "make a temporary folder");
}

NvccRun::Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

NvccRun::NvccRun(const std::string& source, const Config& config, const std::vector<std::string>& flags)
    : source_(source) {
  check_source_text(source);
  for (const std::string& folder : config.include_folders) include_folders_.push_back(absolute_path(folder));
  std::vector<std::string> command = {find_nvcc(source),   "-x",   "cu",  "-o",
                                      scratch_ / "output", "-MMD", "-MF", scratch_ / "rule"};
  command.insert(command.end(), flags.begin(), flags.end());
  std::string directives;
  for (const std::string& definition : config.definitions) {
    const std::string directive = as_directive(definition);
    if (is_plain_word(definition)) {
      command.push_back("-D" + definition);
    } else {
      directives += directive;
    }
  }
  if (!directives.empty()) {
    write_file(scratch_ / "definitions.h", {as_bytes(directives)});
    command.insert(command.end(), {"-include", scratch_ / "definitions.h"});
  }
  if (const std::string path = absolute_path(source); is_plain_path(path)) {
    command.push_back(path);
  } else {
    command.push_back(scratch_ / "source.cu");
    write_file(command.back(), {as_bytes(fmt::format("#include \"{}\"\n", path))});
  }
  if (config.log) config.log(join(command, " "));
  write_file(scratch_ / "started", {});
  write_file(scratch_ / "log", {});
  child_ =
      spawn_with_log(std::move(command), environment_for(include_folders_, scratch_ / ""), scratch_ / "log");
}

NvccRun::~NvccRun() {
  if (!is_done()) ::kill(child_, SIGTERM);
  reap(0);
}

void NvccRun::reap(int options) {
  if (child_ == 0) return;
  int status = 0;
  pid_t ended = 0;
  do {
    ended = ::waitpid(child_, &status, options);
  } while (ended < 0 && errno == EINTR);
  if (ended == 0) return;
  // A program that ignores SIGCHLD leaves no status to wait for, and then the output alone decides.
  child_ = 0;
  has_failed_ = status != 0 || !file_exists(scratch_ / "output");
}

bool NvccRun::is_done() {
  reap(WNOHANG);
  return child_ == 0;
}

std::string NvccRun::messages() const {
  constexpr size_t kMostBytes = 16384;
  std::string text = read_start(scratch_ / "log", kMostBytes);
  if (text.size() == kMostBytes) text += "\n...";
  return std::string(trim(text));
}

Blob NvccRun::output() {
  reap(0);
  if (has_failed_)
    throw Error(ErrorCode::InvalidFormat, {source_}, "nvcc could not compile it:\n{}", messages());
  return read_file(scratch_ / "output");
}

std::vector<std::string> NvccRun::inputs() {
  reap(0);
  const std::vector<std::string> files = file_exists(scratch_ / "rule")
                                             ? files_in_rule(read_file(scratch_ / "rule").text())
                                             : files_in_messages(messages(), include_folders_);
  // nvcc includes this header before anything else, from the folder that holds all of the toolkit's.
  constexpr std::string_view kFirstHeader = "cuda_runtime.h";
  const auto first = std::ranges::find(files, kFirstHeader, file_name);
  const std::string toolkit =
      first != files.end() ? first->substr(0, first->size() - kFirstHeader.size()) : "";
  std::set<std::string> own = {absolute_path(source_)};
  for (const std::string& file : files) {
    if ((toolkit.empty() || !file.starts_with(toolkit)) && !file.starts_with(scratch_ / ""))
      own.insert(absolute_path(file));
  }
  return {own.begin(), own.end()};
}

bool NvccRun::may_have_missed(const std::string& path) const {
  struct stat started{};
  struct stat changed{};
  if (::stat((scratch_ / "started").c_str(), &started) != 0 || ::stat(path.c_str(), &changed) != 0)
    return false;
  return std::pair(changed.st_ctim.tv_sec, changed.st_ctim.tv_nsec) >=
         std::pair(started.st_ctim.tv_sec, started.st_ctim.tv_nsec);
}

}  // namespace kernspect
