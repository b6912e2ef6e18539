#include "dropin/core/gpu.hpp"

#include "devices/cpu/device_checks.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/checks.hpp"
#include "dropin/core/contexts.hpp"
#include "dropin/core/registry.hpp"
#include "dropin/core/reporter.hpp"

namespace kernspect::dropin {
namespace {

std::atomic<SimulatedGpu*> the_gpu = nullptr;
std::atomic<uint32_t> generation_of_gpu = 0;

TaskPtr end_of_all_work(SimulatedGpu& own) {
  std::vector<TaskPtr> pending;
  {
    const std::lock_guard lock(call_lock());
    own.contexts.for_each([&pending](const Context& context) { append_pending_work(context, pending); });
  }
  return own.scheduler.submit(nullptr, pending);
}

// Waits for all work, and clears every context's fault. A test runner takes a report after each test. The
// faults are in that report, so the next test need not suffer from them, as it would on a GPU.
void settle() {
  if (is_forked_from_user() || Scheduler::is_own_thread()) return;
  SimulatedGpu& own = *the_gpu;
  own.scheduler.wait(end_of_all_work(own));
  reporter().flush_output();
  const std::lock_guard lock(call_lock());
  own.contexts.for_each([](Context& context) { context.fault = context.sticky = Status::Success; });
}

// A GPU drops what is still queued when its program ends. We give that work a little time, since a program
// that never waits would otherwise hide its faults, but not for ever, since it may be waiting for the host.
void finish_at_exit() {
  constexpr std::chrono::seconds kPatience{5};
  if (is_forked_from_user() || Scheduler::is_own_thread()) return;
  SimulatedGpu& own = *the_gpu;
  own.is_exiting = true;
  const TaskPtr all = end_of_all_work(own);
  if (!own.scheduler.wait_for(all, kPatience)) {
    reporter().report(
        warning(fmt::format("the program ended without waiting for its kernels, which were stopped "
                            "after {} s more; what they had left to do was not checked",
                            kPatience.count()),
                ErrorCode::Interrupted));
    const std::lock_guard lock(call_lock());
    own.contexts.for_each([](Context& context) { context.fault = Status::ErrorCudartUnloading; });
  }
  if (own.scheduler.wait_for(all, kPatience)) own.scheduler.note_seen(all);
  reporter().flush_output();
}

}  // namespace

uint64_t Conditions::add(const std::shared_ptr<Condition>& condition) {
  const std::lock_guard lock(mutex_);
  all_.push_back(condition);
  return all_.size();
}

std::shared_ptr<Condition> Conditions::find(uint64_t handle) const {
  const std::lock_guard lock(mutex_);
  return handle - 1 < all_.size() ? all_[handle - 1].lock() : nullptr;
}

SimulatedGpu::SimulatedGpu(const ProcessDevice& process)
    : model(process.gpu),
      device(process.device),
      checker(process.checks->checker()),
      memory(process.memory, checker),
      primary(&create_context(*this, 0)) {
  pools.add(default_pool);
}

void start_gpu() {
  if (the_gpu != nullptr) return;
  auto* started = new SimulatedGpu(process_device([] { return registry().needed_architecture(); }));
  generation_of_gpu = fork_generation();
  the_gpu = started;
  start_checks(*started);
  process_device().checks->settle_with(settle);
  run_at_exit(finish_at_exit);
}

SimulatedGpu& gpu() {
  if (the_gpu == nullptr) {
    require(current_call().is_of_runtime(), Status::ErrorInitializationError);
    start_gpu();
  }
  return *the_gpu;
}

SimulatedGpu* started_gpu() {
  return the_gpu;
}

bool is_forked_from_user() {
  return the_gpu != nullptr && generation_of_gpu != fork_generation();
}

void require_device(int device) {
  gpu();
  require(device == 0, Status::ErrorInvalidDevice);
}

}  // namespace kernspect::dropin
