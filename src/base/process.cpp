#include "base/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace kernspect {
namespace {

// Counts the threads that are within some kind of work, and can keep further ones out. It has no lock, since
// a child of fork() could not trust one.
struct Gate {
  std::atomic<uint32_t> inside = 0;
  std::atomic<uint32_t> closers = 0;

  bool try_enter() {
    ++inside;
    if (closers == 0) return true;
    --inside;
    return false;
  }

  // Keeps further threads out, and waits until those inside have left. The caller itself may be inside,
  // `own_entries` times, if it is in a signal handler.
  void close(uint32_t own_entries = 0) {
    ++closers;
    while (inside > own_entries) pause_briefly();
  }

  static void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }
};

constinit Gate fork_gate;
constinit Gate exit_gate;
constinit std::atomic<uint32_t> generation = 0;

// Only a thread's outermost lock goes through the gate, or a fork() could come between two nested ones.
thread_local uint32_t locks_held = 0;

thread_local uint32_t exit_delays = 0;

void begin_locking() {
  if (locks_held++ != 0) return;
  while (!fork_gate.try_enter()) Gate::pause_briefly();
}

void end_locking() {
  if (--locks_held == 0) --fork_gate.inside;
}

void start_as_child() {
  fork_gate.inside = 0;
  fork_gate.closers = 0;
  exit_gate.inside = 0;
  ++generation;
}

// exit() destroys its own thread's variables before any static one, so a `thread_local` of this type closes
// the gate in time.
struct MainThreadEnd {
  MainThreadEnd() = default;
  MainThreadEnd(const MainThreadEnd&) = delete;
  MainThreadEnd& operator=(const MainThreadEnd&) = delete;

  ~MainThreadEnd() {
    if (::gettid() == ::getpid()) exit_gate.close(exit_delays);
  }
};

[[gnu::constructor]] void watch_process() {
  ::pthread_atfork([] { fork_gate.close(); }, [] { --fork_gate.closers; }, start_as_child);
  thread_local const MainThreadEnd kEnd;
}

}  // namespace

void run_at_exit(void (*handler)()) {
  ::on_exit([](int, void* function) { reinterpret_cast<void (*)()>(function)(); },
            reinterpret_cast<void*>(handler));
}

namespace {

std::array<std::atomic<void (*)()>, 4> last_handlers;
std::atomic<size_t> last_handler_count = 0;

// The dynamic loader runs this among the destructors of all libraries. An exit handler that is registered
// during those runs after the last of them.
[[gnu::destructor]] void add_last_handlers() {
  for (size_t i = 0; i < last_handler_count; ++i) run_at_exit(last_handlers[i]);
}

}  // namespace

void run_last_at_exit(void (*handler)()) {
  last_handlers.at(last_handler_count++) = handler;
}

uint32_t fork_generation() {
  return generation;
}

void ForkSafeMutex::lock() {
  begin_locking();
  mutex_.lock();
}

bool ForkSafeMutex::try_lock() {
  begin_locking();
  if (mutex_.try_lock()) return true;
  end_locking();
  return false;
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  end_locking();
}

ExitDelay::ExitDelay() : is_too_late_(!exit_gate.try_enter()) {
  if (!is_too_late_) ++exit_delays;
}

ExitDelay::~ExitDelay() {
  if (is_too_late_) return;
  --exit_delays;
  --exit_gate.inside;
}

void ExitDelay::precede_static_variables() {
  run_at_exit([] { exit_gate.close(exit_delays); });
}

}  // namespace kernspect
