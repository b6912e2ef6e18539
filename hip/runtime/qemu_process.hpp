// qemu-user running device/qemu_loader.cpp, from construction to destruction.
#pragma once

#include <sys/types.h>

#include <optional>

#include "hip/device/protocol.hpp"

namespace kernspect::hip {

class Descriptor {
 public:
  // Throws, with errno's text, if it is negative. Keeps clear of the numbers that the child's will have.
  explicit Descriptor(int number);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

class QemuProcess {
 public:
  QemuProcess(uint32_t pointer_size, const Descriptor& memory);
  ~QemuProcess();

  void send(const Command& command);

  // Nothing if the time ran out. If the process has ended, the reply has the signal SIGKILL.
  std::optional<Reply> receive(uint64_t milliseconds);

 private:
  std::optional<Descriptor> socket_;
  std::optional<Descriptor> lifeline_;
  pid_t child_ = 0;
};

}  // namespace kernspect::hip
