#include "dropin/core/contexts.hpp"

#include "base/per_thread.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/checks.hpp"
#include "dropin/core/reporter.hpp"

namespace kernspect::dropin {
namespace {

void give_defaults(Context& context, uint32_t architecture, uint64_t stream_id) {
  using enum ContextLimit;
  context.limits = {{Stack, 1024}, {PrintfFifo, 8 << 20},   {Heap, 8 << 20},  {SyncDepth, 2},
                    {L2Fetch, 64}, {PendingLaunches, 2048}, {PersistingL2, 0}};
  // Only the dynamic parallelism of older GPUs can wait for a child.
  if (architecture >= 90) context.limits.erase(SyncDepth);
  context.legacy = std::make_shared<Stream>(Stream{.context = &context, .id = stream_id});
  context.per_thread.clear();
  context.fault = context.sticky = Status::Success;
}

TaskPtr end_of_work(const Context& context) {
  std::vector<TaskPtr> pending;
  append_pending_work(context, pending);
  return gpu().scheduler.submit(nullptr, pending);
}

}  // namespace

void PendingWork::note(const Stream& stream) {
  constexpr uint64_t kNoStream = 0;
  // Sweeping whenever the map has doubled costs a constant time for each stream.
  if (last_.size() >= next_sweep_) {
    // One task then stands for all that are done, since what comes after them must still be known to.
    std::vector<TaskPtr> done;
    std::erase_if(last_, [&done](const auto& entry) {
      return entry.second->is_done() && done.emplace_back(entry.second);
    });
    if (!done.empty()) last_[kNoStream] = gpu().scheduler.submit(nullptr, done);
    next_sweep_ = 2 * last_.size() + 8;
  }
  last_[stream.id] = stream.last;
}

void PendingWork::append_to(std::vector<TaskPtr>& tasks) const {
  for (const auto& [id, task] : last_) tasks.push_back(task);
}

Context& create_context(SimulatedGpu& owner, uint32_t flags) {
  const auto context = std::make_shared<Context>();
  context->id = ++owner.last_id;
  context->flags = flags;
  give_defaults(*context, owner.model.number, ++owner.last_id);
  owner.contexts.add(context);
  return *context;
}

std::vector<Context*>& context_stack() {
  return per_thread<std::vector<Context*>>();
}

void hold_primary_for_runtime() {
  if (!std::exchange(gpu().runtime_holds_primary, true)) ++gpu().primary_holds;
  gpu().is_primary_active = true;
}

Context& current_context() {
  SimulatedGpu& own = gpu();
  std::vector<Context*>& stack = context_stack();
  if (current_call().is_of_runtime()) {
    if (stack.empty()) stack.push_back(own.primary);
    if (stack.back() == own.primary) hold_primary_for_runtime();
  }
  require(!stack.empty(), Status::ErrorDeviceUninitialized);
  require(!stack.back()->is_destroyed, Status::ErrorContextIsDestroyed);
  require(stack.back() != own.primary || own.is_primary_active, Status::ErrorContextIsDestroyed);
  return *stack.back();
}

Context& working_context() {
  // A host function that waited for the device would wait for itself.
  if (Scheduler::is_own_thread()) {
    throw Refusal{
        Status::ErrorNotPermitted,
        warning(fmt::format("a host function in a stream or a graph may not call {}", current_call().name))};
  }
  Context& context = current_context();
  require(context.sticky == Status::Success, context.sticky);
  return context;
}

void append_pending_work(const Context& context, std::vector<TaskPtr>& tasks) {
  tasks.push_back(context.legacy->last);
  context.blocking.append_to(tasks);
  context.non_blocking.append_to(tasks);
}

void reveal_fault(Context& context) {
  context.sticky = context.fault;
  require(context.sticky == Status::Success, context.sticky);
}

void wait_in(Context& context, const TaskPtr& task) {
  {
    const Unlocked unlocked;
    started_gpu()->scheduler.wait(task);
    reporter().flush_output();
  }
  reveal_fault(context);
}

void wait_for_all_work(Context& context) {
  wait_in(context, end_of_work(context));
}

void unload_library(Library& library) {
  for (const FunctionPtr& function : library.functions_so_far()) gpu().functions.remove(function->handle);
  gpu().libraries.remove(library.handle);
}

void reset_context(Context& context) {
  SimulatedGpu& own = gpu();
  const TaskPtr end = end_of_work(context);
  {
    const Unlocked unlocked;
    own.scheduler.wait(end);
    reporter().flush_output();
  }
  if (context.fault == Status::Success) report_leaks(context.handle);
  own.memory.free_all_of(context.handle);
  forget_arrays_of(context.handle);
  own.streams.remove_if([&context](const Stream& stream) { return stream.context == &context; });
  own.events.remove_if([&context](const Event& event) { return event.context == &context; });
  std::erase_if(own.captures,
                [&context](const auto& capture) { return capture->streams.front()->context == &context; });
  std::vector<Library*> owned;
  own.libraries.for_each([&](Library& library) {
    library.forget(context.handle);
    if (library.owner == context.handle) owned.push_back(&library);
  });
  for (Library* library : owned) unload_library(*library);
  give_defaults(context, own.model.number, ++own.last_id);
}

}  // namespace kernspect::dropin
