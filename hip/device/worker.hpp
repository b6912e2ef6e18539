// The worker that is running, as the rest of the device's runtime sees it.
#pragma once

#include "hip/device/context.hpp"
#include "kernspect/device_calls.h"

extern "C" {
// Saves the caller's registers on its stack, and where they are in `*saved`. It then goes on with
// `registers`.
void __kernspect_switch(uintptr_t* saved, uintptr_t registers);
void __kernspect_lock();
void __kernspect_unlock();
}

namespace kernspect::hip {

// The functions of the runtime and of the libraries do not check the stack, so this much is kept for them.
inline constexpr uint32_t kStackMargin = 2048;

inline WorkerContext& current_worker() {
  return *current_thread().worker;
}

inline LaunchBlock& current_launch() {
  return *current_worker().launch;
}

inline const BuildFacts& current_build() {
  return *reinterpret_cast<const BuildFacts*>(current_launch().build);
}

// The addresses that follow the build's facts.
template <class Function>
const Function* code_of(const BuildFacts& build) {
  return reinterpret_cast<const Function*>(&build + 1);
}

// Returns what __kernspect_switch needs to start `function` on a new stack. The function must never return.
uintptr_t new_fiber(uintptr_t stack_top, ThreadContext& thread, void (*function)());

// The area of the resident block in `slot`.
char* block_area(uint32_t slot);

// Fills in all but the index.
void set_up_block(BlockContext& block, uint32_t slot);

// Moves `index` on to this worker's next block. It returns false if there is none.
bool advance_block(Index& index);

// Returns to the host. Only with OutputFull does the thread ever go on.
void leave_to_host(Status status);
[[noreturn]] void fail(Status status);

// While one of these exists, no other worker has one. Atomics are made of it too.
class Exclusive {
 public:
  Exclusive() { __kernspect_lock(); }
  Exclusive(const Exclusive&) = delete;
  ~Exclusive() { __kernspect_unlock(); }
};

// Each runs all of this worker's blocks.
void run_fibers();
void run_segments();

}  // namespace kernspect::hip
