// A file is written as a draft beside its place and then renamed, so a full disk leaves the old content.
// Renaming differs from the shell's `>` in ways that could lose data, and each is dealt with here:
//
//   - It would replace a link, where the user means the file behind it. So links are followed first.
//   - It would replace a file that is protected from writing. So the permission is checked first.
//   - It would replace the file that `>>` has opened for us, and with it all that the file held. So a path
//     that leads to one of our own descriptors is written through that descriptor.
#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <climits>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

namespace fs = std::filesystem;

// Where the bytes for a path really go.
struct Destination {
  fs::path path;                       // with no links in it
  std::optional<struct stat> status;   // if it exists
  std::optional<int> descriptor = {};  // if it is open as one of ours

  bool is_replaced() const { return !descriptor && (!status || S_ISREG(status->st_mode)); }
};

bool is_same_inode(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Links are followed one at a time, since the last may lead to a file that does not exist yet, and one on
// the way may name a descriptor.
void follow_links(Destination& destination) {
  constexpr int kMostLinks = 40;  // Linux's own limit
  fs::path& path = destination.path;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code failure;
    const fs::path folder = fs::canonical(path.parent_path(), failure);
    if (failure) return;
    path = folder / path.filename();
    const std::optional<uint64_t> number = parse_unsigned(path.filename().string());
    if (number && *number <= INT_MAX && folder == fs::canonical("/proc/self/fd", failure)) {
      destination.descriptor = static_cast<int>(*number);
      return;
    }
    const fs::path target = fs::read_symlink(path, failure);
    if (failure) return;
    path = folder / target;
  }
}

Destination find_destination(const std::string& path) {
  Destination destination{absolute_path(path)};
  follow_links(destination);
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return destination;
  destination.status = status;
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open{};
    const bool is_it = ::fstat(standard, &open) == 0 && is_same_inode(open, status) && !S_ISCHR(open.st_mode);
    if (is_it && !destination.descriptor) destination.descriptor = standard;
  }
  return destination;
}

void require_permission(const Destination& destination, const std::string& path) {
  const auto may_write = [](const fs::path& place) {
    return ::faccessat(AT_FDCWD, place.c_str(), W_OK, AT_EACCESS) == 0;
  };
  if (destination.descriptor) {
    const int flags = ::fcntl(*destination.descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
      fail_on_file(ErrorCode::WriteFailed, path, "write it", EBADF);
    return;
  }
  if (is_folder(path)) fail_on_file(ErrorCode::WriteFailed, path, "write it", EISDIR);
  if (destination.status && !may_write(path)) fail_on_file(ErrorCode::WriteFailed, path, "write it");
  if (!destination.is_replaced()) return;
  if (!is_folder(destination.path.parent_path()))
    throw Error(ErrorCode::WriteFailed, {path}, "cannot write it: its folder does not exist");
  if (!may_write(destination.path.parent_path())) fail_on_file(ErrorCode::WriteFailed, path, "create it");
}

void write_and_close(Descriptor& file, const std::string& path, std::initializer_list<Bytes> parts) {
  for (const Bytes part : parts) write_all(file.get(), path, part);
  if (!file.close()) fail_on_file(ErrorCode::WriteFailed, path, "write it");
}

void replace_file(const Destination& destination, const std::string& path,
                  std::initializer_list<Bytes> parts) {
  static std::atomic<unsigned> serial;
  const fs::path draft =
      destination.path.parent_path() / fmt::format(".kernspect-{}-{}", ::getpid(), serial++);
  Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_on_file(ErrorCode::WriteFailed, path, "create it");
  try {
    if (destination.status) ::fchmod(file.get(), destination.status->st_mode & 0777);
    write_and_close(file, path, parts);
    if (::rename(draft.c_str(), destination.path.c_str()) != 0)
      fail_on_file(ErrorCode::WriteFailed, path, "replace it");
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

}  // namespace

void write_file(const std::string& path, std::initializer_list<Bytes> parts) {
  const Destination destination = find_destination(path);
  require_permission(destination, path);
  if (destination.is_replaced()) return replace_file(destination, path, parts);
  Descriptor file(destination.descriptor ? ::fcntl(*destination.descriptor, F_DUPFD_CLOEXEC, 0)
                                         : ::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.get() < 0) fail_on_file(ErrorCode::WriteFailed, path, "write it");
  write_and_close(file, path, parts);
}

void require_writable(const std::string& path) {
  require_permission(find_destination(path), path);
}

bool is_same_file(const std::string& a, const std::string& b) {
  const Destination first = find_destination(a);
  const Destination second = find_destination(b);
  return first.status && second.status ? is_same_inode(*first.status, *second.status)
                                       : first.path == second.path;
}

bool is_standard_output(const std::string& path) {
  const std::optional<int> descriptor = find_destination(path).descriptor;
  // After `3>&1`, /dev/fd/3 is the standard output too.
  return descriptor == STDOUT_FILENO || (descriptor > STDERR_FILENO && is_same_file(path, "/dev/stdout"));
}

}  // namespace kernspect
