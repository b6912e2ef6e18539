#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace kernspect {
namespace {

// Smaller files are copied. That is as quick, and an editor that rewrites one cannot pull the
// pages from under us.
constexpr off_t kMapThreshold = off_t{4} << 20;

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  bool close() { return ::close(std::exchange(fd_, -1)) == 0; }

 private:
  int fd_;
};

[[noreturn]] void fail(ErrorCode code, const std::string& path, std::string_view action, int cause = errno) {
  throw Error(code, {path}, "cannot {}: {}", action, std::generic_category().message(cause));
}

Blob read_stream(int fd, const std::string& path, size_t expected_size) {
  constexpr size_t kSlack = 4096;
  std::string content(expected_size + kSlack, '\0');
  const size_t most = std::max(expected_size, value_of(Limit::StreamBytes));
  size_t used = 0;
  while (true) {
    if (used > most)
      throw Error(ErrorCode::LimitExceeded, {path}, "this input is too long; {}",
                  explain(Limit::StreamBytes));
    if (used == content.size()) content.resize(std::min(2 * used, most + 1));
    const ssize_t count = ::read(fd, content.data() + used, content.size() - used);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail(ErrorCode::FileUnreadable, path, "read it");
    if (count > 0) used += static_cast<size_t>(count);
  }
  content.resize(used);
  return Blob::from_string(std::move(content));
}

Blob map_file(int fd, const std::string& path, size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) fail(ErrorCode::FileUnreadable, path, "map it");
  const std::shared_ptr<void> owner(start, [size](void* mapping) { ::munmap(mapping, size); });
  return {owner, Bytes(static_cast<const uint8_t*>(start), size)};
}

void write_all(const Descriptor& file, const std::string& path, Bytes rest) {
  while (!rest.empty()) {
    const ssize_t count = ::write(file.get(), rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail(ErrorCode::WriteFailed, path, "write it");
    if (count > 0) rest = rest.subspan(static_cast<size_t>(count));
  }
}

void write_and_close(Descriptor& file, const std::string& path, std::initializer_list<Bytes> parts) {
  for (const Bytes part : parts) write_all(file, path, part);
  if (!file.close()) fail(ErrorCode::WriteFailed, path, "write it");
}

// Renaming over a link would replace the link, where the user means the file behind it.
std::filesystem::path behind_links(const std::string& path) {
  std::error_code failure;
  std::filesystem::path resolved = std::filesystem::canonical(path, failure);
  return failure ? std::filesystem::path(path) : resolved;
}

Blob read_path(const std::string& path, bool may_map) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) {
    const bool missing = errno == ENOENT || errno == ENOTDIR;
    fail(missing ? ErrorCode::FileNotFound : ErrorCode::FileUnreadable, path, "open it");
  }
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail(ErrorCode::FileUnreadable, path, "read it");
  if (S_ISDIR(status.st_mode))
    throw Error(ErrorCode::FileUnreadable, {path}, "this is a directory, not a file");
  const auto size = static_cast<size_t>(status.st_size);
  if (may_map && S_ISREG(status.st_mode) && status.st_size >= kMapThreshold)
    return map_file(file.get(), path, size);
  return read_stream(file.get(), path, size);
}

}  // namespace

Blob read_file(const std::string& path) {
  return path == "-" ? read_stream(STDIN_FILENO, "<stdin>", 0) : read_path(path, true);
}

Blob copy_file(const std::string& path) {
  return read_path(path, false);
}

Blob spool(const std::string& name,
           const std::function<void(const std::function<void(Bytes)>& write)>& fill) {
  std::error_code ignored;
  std::string pattern = std::filesystem::temp_directory_path(ignored) / "kernspect-XXXXXX";
  const Descriptor file(::mkostemp(pattern.data(), O_CLOEXEC));
  if (file.get() < 0) fail(ErrorCode::ExtractionFailed, name, "make a temporary file for it");
  ::unlink(pattern.c_str());
  size_t size = 0;
  fill([&](Bytes part) {
    write_all(file, name, part);
    size += part.size();
  });
  return size == 0 ? Blob() : map_file(file.get(), name, size);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

void write_file(const std::string& path, std::initializer_list<Bytes> parts) {
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {  // a pipe or a device cannot be replaced
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.get() < 0) fail(ErrorCode::WriteFailed, path, "write it");
    write_and_close(file, path, parts);
    return;
  }

  static std::atomic<unsigned> serial;
  const std::filesystem::path target = behind_links(path);
  const std::filesystem::path draft =
      target.parent_path() / fmt::format(".kernspect-{}-{}", ::getpid(), serial++);
  Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) fail(ErrorCode::WriteFailed, path, "create it");
  try {
    if (exists) ::fchmod(file.get(), status.st_mode & 0777);
    write_and_close(file, path, parts);
    if (::rename(draft.c_str(), target.c_str()) != 0) fail(ErrorCode::WriteFailed, path, "replace it");
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

void make_folder(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) fail(ErrorCode::WriteFailed, path, "create the folder", failure.value());
}

bool file_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::string file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace kernspect
