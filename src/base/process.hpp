// Our threads go on working while the program does something else, and that may be fork() or exit().
//
// A child of fork() has only the thread that called it. A lock that another thread held at that moment stays
// held for ever, so fork() first waits until no ForkSafeMutex is locked.
//
// exit() destroys the static variables of every library while other threads still run. LLVM has many, so
// exit() first waits for any thread that is inside LLVM, and from then on none goes in.
#pragma once

#include <csignal>
#include <cstdint>
#include <mutex>

namespace kernspect {

// Registers `handler` to run at exit. Use this in place of atexit, which does nothing in the shared library;
// see capi/no_destructors.cpp.
void run_at_exit(void (*handler)());

// Registers `handler` to run after the destructors of every static variable, in the program and in all of its
// libraries.
// Requires: it is called at most four times.
void run_last_at_exit(void (*handler)());

// Returns a number that differs in a child of fork() from what it was in the parent. An object can note it,
// to tell later that it has been copied into a child.
uint32_t fork_generation();

// A mutex that fork() waits for, so that a child never inherits it locked.
// Requires: whoever holds one calls no code of the user's, and takes no lock of another kind that is ever
// held while a ForkSafeMutex is taken. Either could leave fork() waiting for ever.
class ForkSafeMutex {
 public:
  void lock();
  bool try_lock();
  void unlock();

 private:
  std::mutex mutex_;
};

// Blocks signals in the calling thread while it exists. A new thread starts with its creator's mask, so one
// that is started meanwhile cannot take a signal that the program means for its own threads.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    ::sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGPROF}) ::sigdelset(&blocked, own);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

// While one of these exists, exit() waits. If is_too_late(), the exit has begun already, and the caller must
// skip the work that this was to guard.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();

  bool is_too_late() const { return is_too_late_; }

  // Makes exit() wait before it destroys any static variable that exists by now, whichever thread calls it.
  // Without this, that is so only when the main thread calls exit().
  static void precede_static_variables();

 private:
  bool is_too_late_;
};

}  // namespace kernspect
