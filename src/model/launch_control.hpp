// What a caller gives to a launch besides its shape, and what it learns from one.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "model/device_runtime.hpp"
#include "model/engine.hpp"
#include "model/strided_view.hpp"

namespace kernspect {

namespace exec {
struct Work;
}

// A buffer that was given for a pointer parameter.
struct PassedBuffer {
  uint32_t offset = 0;  // of the parameter
  uint64_t size = 0;
  bool is_read_only = false;
  StridedView view = {};
};

// A buffer that a pointer within a variable was set to.
struct HeldBuffer {
  std::string name;  // "world.table"
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t element_size = 0;
  std::shared_ptr<const void> keeper;
};

// A kernel's arguments, as the bytes that it reads. Views of one array may overlap, so an address alone does
// not say which buffer is meant, and the buffers are listed too.
struct PackedArguments {
  std::vector<uint8_t> bytes;
  std::vector<PassedBuffer> buffers = {};
  std::shared_ptr<const std::vector<HeldBuffer>> in_variables = {};  // what the module's variables point to
};

// How a buffer was really used by one launch.
struct BufferUse {
  bool was_read = false;
  bool was_written = false;
};

// A piece of the host's memory.
struct HostRange {
  void* start = nullptr;
  uint64_t size = 0;
};

// How the CPU device runs one launch. A GPU ignores all of this. The functions may be called from any thread.
struct LaunchControl {
  unsigned threads = 0;        // 0 for one on each core
  double timeout_seconds = 0;  // 0 for none
  Engine engine = Engine::Auto;
  std::function<bool()> should_stop = {};
  std::function<void(std::string_view)> print = {};  // takes the kernel's printf, in place of standard output
  std::map<uint64_t, BufferUse>* uses = nullptr;     // if given, filled in by each buffer's address
  JitActivity* jit = nullptr;                        // if given, set by a launch that succeeds
  std::function<void(Diagnostic)> warn = {};  // takes the launch's warnings, in place of standard error

  // The device asks this about an address that is in no buffer. It gives the caller's memory around that
  // address, if there is any.
  std::function<std::optional<HostRange>(uint64_t address)> find_memory = {};

  // If set, the caller promises that nothing else touches the device's memory while this launch runs. Only
  // then can a kernel that waits on that memory be known to wait for ever.
  bool is_alone = false;

  DeviceRuntime* device_runtime = nullptr;  // without one, a kernel fails where it calls the runtime
  std::function<void(uint64_t block)> on_progress = {};  // called now and then with a block that is running

  // The task of a stream that this launch is part of, for the check of races between streams. It is null if
  // the caller waits for the launch.
  std::shared_ptr<exec::Work> work = {};
};

}  // namespace kernspect
