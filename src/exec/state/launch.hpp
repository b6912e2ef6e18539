// What the workers of one launch share.
#pragma once

#include <set>

#include "base/stopwatch.hpp"
#include "exec/state/found_memory.hpp"
#include "exec/state/observer.hpp"
#include "exec/state/pointers.hpp"
#include "model/finding.hpp"
#include "model/launch_control.hpp"
#include "model/launch_shape.hpp"

namespace kernspect::exec {

// Thrown by an operation. The block adds the kernel, the block and the line.
struct Fault {
  std::optional<FindingKind> kind;  // as in Finding
  uint32_t lane = 0;
  std::string message;
  ErrorCode code = ErrorCode::KernelFault;
  std::vector<std::pair<uint32_t, const Op*>> others = {};  // lanes that took part, each at its operation
  FaultDetail detail = {};
  std::string advice = {};
};

struct Launch {
  const ptx::Module& module;
  const std::string& file;  // for messages, since files with equal bytes share one `module`
  const Program& program;
  const Kernel& kernel;
  LaunchShape shape;  // whose grid counts blocks
  const PackedArguments& arguments;
  const LaunchControl& control;
  AddressSpace& memory;
  uint64_t most_resident;  // blocks that the GPU would hold at once

  Pointers pointers = {program, arguments, memory};
  mutable FoundMemory found = {control, memory};
  uint64_t grid_workspace = 0;  // the address of a cooperative launch's barrier

  // With an observer, the caller alone runs the launch, in the interpreter. A seed needs an observer.
  LaunchObserver* observer = nullptr;
  std::optional<uint64_t> seed = {};

  // Called now and then while blocks run, from any worker.
  std::function<void()> on_tick = {};

  // Takes a cluster that has not started off the grid, and gives the index of its first block.
  std::function<std::optional<Dim3>()> cancel_cluster = {};
  Stopwatch stopwatch = {};
  std::atomic<bool> is_stopping = false;
  std::mutex mutex = {};  // for printing, warning, control.uses and the counts of runs
  JitActivity jit = {};
  std::set<uint32_t> strayed_origins = {};  // that have had their warning

  // Compiling does not count towards the timeout, so that it means the same in both tiers. But it stops once
  // it has itself taken that long.
  std::atomic<bool> is_compiling = false;
  std::atomic<double> compile_ms = 0;
};

// Keeps the time for which it exists out of the launch's own. Requires: there is only one at a time.
class CompileTimer {
 public:
  explicit CompileTimer(Launch& launch) : launch_(launch) { launch.is_compiling = true; }
  CompileTimer(const CompileTimer&) = delete;
  CompileTimer& operator=(const CompileTimer&) = delete;

  ~CompileTimer() {
    launch_.compile_ms += stopwatch_.milliseconds();
    launch_.is_compiling = false;
  }

 private:
  Launch& launch_;
  Stopwatch stopwatch_;
};

}  // namespace kernspect::exec
