// What reading and writing files have in common.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/blob.hpp"
#include "base/error.hpp"

namespace kernspect {

// Owns a file descriptor, which may be negative if opening it failed.
class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }

  // Returns false if closing failed, which is how some file systems report a full disk.
  bool close() { return ::close(std::exchange(fd_, -1)) == 0; }

 private:
  int fd_;
};

// Throws "cannot <action>: <the system's reason>" about `path`.
[[noreturn]] inline void fail_on_file(ErrorCode code, const std::string& path, std::string_view action,
                                      int cause = errno) {
  throw Error(code, {path}, "cannot {}: {}", action, std::generic_category().message(cause));
}

inline void write_all(int descriptor, const std::string& path, Bytes rest) {
  while (!rest.empty()) {
    const ssize_t count = ::write(descriptor, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail_on_file(ErrorCode::WriteFailed, path, "write it");
    if (count > 0) rest = rest.subspan(static_cast<size_t>(count));
  }
}

}  // namespace kernspect
