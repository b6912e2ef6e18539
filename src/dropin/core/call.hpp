// The call into CUDA that a thread is in, and the lock that it holds meanwhile.
//
// One lock guards all that calls share: contexts, streams, events, graphs and the tables of handles. A call
// lets go of it only to wait. The threads that run commands never take it, and whatever they share with calls
// has a lock of its own.
#pragma once

#include <mutex>

#include "dropin/abi/entry_points.hpp"

namespace kernspect::dropin {

struct Call {
  const char* name = "";
  Interface interface = Interface::Driver;
  bool is_per_thread = false;  // whether the null stream means the thread's own
  const void* return_address = nullptr;

  bool is_of_runtime() const { return interface != Interface::Driver; }
};

inline Call& current_call() {
  thread_local Call call;
  return call;
}

inline std::mutex& call_lock() {
  static constinit std::mutex mutex;
  return mutex;
}

// Lets other calls in while it exists. Requires: the thread holds the lock.
class Unlocked {
 public:
  Unlocked() { call_lock().unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { call_lock().lock(); }
};

}  // namespace kernspect::dropin
