#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/limits.hpp"

namespace kernspect {
namespace {

// A file below this size is always copied. That is as quick as mapping it, and an editor that rewrites the
// file then cannot take its pages away from us.
constexpr off_t kMapThreshold = off_t{4} << 20;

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
    if (count < 0 && errno != EINTR) fail_on_file(ErrorCode::FileUnreadable, path, "read it");
    if (count > 0) used += static_cast<size_t>(count);
  }
  content.resize(used);
  return Blob::from_string(std::move(content));
}

Blob map_file(int fd, const std::string& path, size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) fail_on_file(ErrorCode::FileUnreadable, path, "map it");
  const std::shared_ptr<void> owner(start, [size](void* mapping) { ::munmap(mapping, size); });
  return {owner, Bytes(static_cast<const uint8_t*>(start), size)};
}

int open_for_reading(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) return descriptor;
  const bool missing = errno == ENOENT || errno == ENOTDIR;
  fail_on_file(missing ? ErrorCode::FileNotFound : ErrorCode::FileUnreadable, path, "open it");
}

}  // namespace

Blob read_file(const std::string& path, bool may_map) {
  if (path == "-") return read_stream(STDIN_FILENO, "<stdin>", 0);
  const Descriptor file(open_for_reading(path));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail_on_file(ErrorCode::FileUnreadable, path, "read it");
  if (S_ISDIR(status.st_mode))
    throw Error(ErrorCode::FileUnreadable, {path}, "this is a directory, not a file");
  const auto size = static_cast<size_t>(status.st_size);
  if (may_map && S_ISREG(status.st_mode) && status.st_size >= kMapThreshold)
    return map_file(file.get(), path, size);
  return read_stream(file.get(), path, size);
}

std::string read_start(const std::string& path, size_t most) {
  const Descriptor file(open_for_reading(path));
  std::string start(most, '\0');
  const ssize_t count = ::pread(file.get(), start.data(), most, 0);
  if (count < 0) fail_on_file(ErrorCode::FileUnreadable, path, "read it");
  start.resize(static_cast<size_t>(count));
  return start;
}

Blob spool(const std::string& name,
           const std::function<void(const std::function<void(Bytes)>& write)>& fill) {
  std::error_code ignored;
  std::string pattern = std::filesystem::temp_directory_path(ignored) / "kernspect-XXXXXX";
  const Descriptor file(::mkostemp(pattern.data(), O_CLOEXEC));
  if (file.get() < 0) fail_on_file(ErrorCode::ExtractionFailed, name, "make a temporary file for it");
  ::unlink(pattern.c_str());
  size_t size = 0;
  fill([&](Bytes part) {
    write_all(file.get(), name, part);
    size += part.size();
  });
  return size == 0 ? Blob() : map_file(file.get(), name, size);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

void make_folder(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) fail_on_file(ErrorCode::WriteFailed, path, "create the folder", failure.value());
}

bool file_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::string absolute_path(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failure);
  return failure ? path : absolute.string();
}

std::string file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace kernspect
