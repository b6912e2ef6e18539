// How a caller steers a launch on the CPU, and what it learns from one.
#pragma once

#include <functional>
#include <map>

#include "base/error.hpp"
#include "model/engine.hpp"

namespace kernspect {

// How a buffer was really used by one launch.
struct BufferUse {
  bool was_read = false;
  bool was_written = false;
};

// A device that does not run kernels on the host ignores all of this. The functions may be called from any
// thread.
struct LaunchControl {
  unsigned threads = 0;        // 0 for one on each core
  double timeout_seconds = 0;  // 0 for none
  Engine engine = Engine::Auto;
  std::function<bool()> should_stop = {};
  std::function<void(std::string_view)> print = {};  // takes the kernel's printf, in place of standard output
  std::map<uint64_t, BufferUse>* uses = nullptr;     // if given, filled in by each buffer's address
  JitActivity* jit = nullptr;                        // if given, set by a launch that succeeds
};

}  // namespace kernspect
