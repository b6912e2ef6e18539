#include "hip/runtime/qemu_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstring>

#include "base/own_path.hpp"
#include "hip/runtime/status.hpp"

namespace kernspect::hip {
namespace {

constexpr int kLifeline = 5;

void check_system_call(int result) {
  if (result < 0) fail(hipErrorNoDevice, "the emulator cannot be started: {}", std::strerror(errno));
}

// The child gets `descriptors` as 3, 4 and 5. It has a process group of its own, so that a Ctrl-C which the
// program handles does not end it.
pid_t spawn_emulator(uint32_t pointer_size, std::initializer_list<int> descriptors) {
  std::string program = fmt::format("qemu-riscv{}", pointer_size * 8);
  std::string loader = fmt::format("{}/rv{}/qemu-loader", own_folder(), pointer_size * 8);
  if (::access(loader.c_str(), X_OK) != 0) fail(hipErrorNoDevice, "{}: {}", loader, std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int number = kCommandSocket;
  for (const int descriptor : descriptors) posix_spawn_file_actions_adddup2(&actions, descriptor, number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, number);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  char* const words[] = {program.data(), loader.data(), nullptr};
  char* const no_variables[] = {nullptr};
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, program.c_str(), &actions, &attributes, words, no_variables);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    fail(hipErrorNoDevice, "{} cannot be run: {}; install the package qemu-user", program,
         std::strerror(error));
  return child;
}

}  // namespace

Descriptor::Descriptor(int number) {
  check_system_call(number);
  number_ = ::fcntl(number, F_DUPFD_CLOEXEC, kLifeline + 1);
  ::close(number);
  check_system_call(number_);
}

Descriptor::~Descriptor() {
  ::close(number_);
}

QemuProcess::QemuProcess(uint32_t pointer_size, const Descriptor& memory) {
  int ends[2];
  check_system_call(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
  socket_.emplace(ends[0]);
  const Descriptor their_socket(ends[1]);
  check_system_call(::pipe2(ends, O_CLOEXEC));
  const Descriptor their_lifeline(ends[0]);
  lifeline_.emplace(ends[1]);
  child_ = spawn_emulator(pointer_size, {their_socket.number(), memory.number(), their_lifeline.number()});
  // However we end, the pipe closes, and SIGIO then ends a kernel that would loop for ever.
  ::fcntl(their_lifeline.number(), F_SETOWN, child_);
  ::fcntl(their_lifeline.number(), F_SETFL, O_ASYNC);
}

QemuProcess::~QemuProcess() {
  ::kill(child_, SIGKILL);
  while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// If the process has ended, `receive` says so.
void QemuProcess::send(const Command& command) {
  while (::send(socket_->number(), &command, sizeof command, MSG_NOSIGNAL) < 0 && errno == EINTR) {
  }
}

std::optional<Reply> QemuProcess::receive(uint64_t milliseconds) {
  using namespace std::chrono;
  const steady_clock::time_point deadline = steady_clock::now() + std::chrono::milliseconds(milliseconds);
  for (pollfd wanted{socket_->number(), POLLIN};;) {
    const int64_t left = ceil<std::chrono::milliseconds>(deadline - steady_clock::now()).count();
    if (::poll(&wanted, 1, static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX))) > 0) break;
    if (left <= 0) return std::nullopt;
  }
  Reply reply;
  return ::recv(socket_->number(), &reply, sizeof reply, 0) == sizeof reply ? reply
                                                                            : Reply{.signal = SIGKILL};
}

}  // namespace kernspect::hip
