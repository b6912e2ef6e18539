// The one GPU of a process, with all that the program has made on it. A call such as cudaMemcpyAsync comes
// here in these steps:
//
//   forward/forward.cpp    the library that the program has loaded jumps into the core
//   api/entry.hpp          takes the call lock, and later turns any exception into a status
//   api/copies.cpp         checks the arguments, and makes a Command (core/command.hpp)
//   core/streams.hpp       finds the tasks that the command must come after, or captures it in a graph
//   core/scheduler.hpp     runs it on another thread once those are done, through core/execute.hpp
#pragma once

#include "devices/cpu/process_device.hpp"
#include "dropin/core/arrays.hpp"
#include "dropin/core/context.hpp"
#include "dropin/core/handles.hpp"
#include "dropin/core/memory.hpp"
#include "dropin/core/virtual_memory.hpp"

namespace kernspect::dropin {

struct GraphExec {
  Handle handle = nullptr;
  Plan plan;
  std::unordered_map<Handle, uint32_t> steps_by_node = {};
  uint64_t flags = 0;
  TaskPtr last_launch = {};
};

struct Pool {
  Handle handle = nullptr;
  PoolProperties properties = {};
  std::shared_ptr<Usage> usage = std::make_shared<Usage>();
  std::map<int, uint64_t> settings = {};
};

struct Linker {
  Handle handle = nullptr;
  Units units = {};
  std::string output = {};
  std::span<char> error_log = {};
};

// Kernels look conditions up, so they have a lock of their own.
class Conditions {
 public:
  uint64_t add(const std::shared_ptr<Condition>& condition);
  std::shared_ptr<Condition> find(uint64_t handle) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Condition>> all_;
};

struct SimulatedGpu {
  explicit SimulatedGpu(const ProcessDevice& process);

  // Any thread may use these.
  const Gpu model;
  const std::shared_ptr<Device> device;
  const DeviceLimits limits = device->limits();
  exec::Checker* const checker;  // null unless launches are watched
  Memory memory;
  Scheduler scheduler = {};
  Conditions conditions = {};
  std::atomic<bool> is_exiting = false;

  // These need the call lock.
  VirtualMemory virtual_memory{memory};
  Handles<Context> contexts{Status::ErrorDeviceUninitialized};
  Handles<Stream> streams{};
  Handles<Event> events{};
  Handles<Library> libraries{};
  Handles<Function> functions{};
  Handles<Linker> linkers{};
  Handles<Graph> graphs{Status::ErrorInvalidValue};
  Handles<Node> nodes{Status::ErrorInvalidValue};
  Handles<GraphExec> graph_execs{Status::ErrorInvalidValue};
  Handles<Pool> pools{Status::ErrorInvalidValue};
  Handles<CudaArray> arrays{};
  std::map<uint64_t, TextureObject> texture_objects = {};
  std::vector<std::shared_ptr<Capture>> captures = {};

  Context* primary = nullptr;
  uint32_t primary_holds = 0;
  bool is_primary_active = false;  // After a reset it is not, until it is retained or the runtime uses it.
  bool runtime_holds_primary = false;
  std::shared_ptr<Pool> default_pool = std::make_shared<Pool>();
  std::shared_ptr<Pool> current_pool = default_pool;
  std::shared_ptr<Usage> graph_usage = std::make_shared<Usage>();
  uint64_t last_id = 0;
};

// Starts the GPU if need be. The first call decides which model it is, from the fatbins that have been
// registered by then.
void start_gpu();

// Returns the GPU. A call of the runtime starts it if need be, and one of the driver is refused until cuInit
// has.
SimulatedGpu& gpu();

// Returns the GPU, or null if it has not been started.
SimulatedGpu* started_gpu();

// Returns true in a child of fork() whose parent had started the GPU, which the child cannot use. This needs
// no lock.
bool is_forked_from_user();

// Refuses any device but 0.
void require_device(int device);

}  // namespace kernspect::dropin
