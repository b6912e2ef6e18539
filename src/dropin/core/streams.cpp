#include "dropin/core/streams.hpp"

#include "dropin/core/call.hpp"
#include "dropin/core/capture.hpp"
#include "dropin/core/checks.hpp"
#include "dropin/core/execute.hpp"

namespace kernspect::dropin {
namespace {

bool is_legacy(const Stream& stream) {
  return &stream == stream.context->legacy.get();
}

void make_last(Stream& stream, TaskPtr task) {
  stream.last = std::move(task);
  Context& context = *stream.context;
  if (is_legacy(stream)) {
    context.blocking.clear();
  } else if (stream.is_blocking()) {
    context.blocking.note(stream);
  } else {
    context.non_blocking.note(stream);
  }
}

WordCommand word_of_shared_event(const Event& event, WordCommand::Action action, uint64_t count) {
  return {action, reinterpret_cast<Address>(&event.shared->reached), count, sizeof(uint64_t), event.shared};
}

}  // namespace

StreamPtr create_stream(Context& context, uint32_t flags, int priority) {
  return std::make_shared<Stream>(Stream{nullptr, &context, ++gpu().last_id, flags, priority});
}

StreamPtr stream_for(Handle handle) {
  auto number = reinterpret_cast<uintptr_t>(handle);
  if (number == 0) number = current_call().is_per_thread ? kPerThreadStream : kLegacyStream;
  if (number == kLegacyStream) return working_context().legacy;
  if (number == kPerThreadStream) {
    Context& context = working_context();
    StreamPtr& own = context.per_thread[std::this_thread::get_id()];
    if (!own) own = create_stream(context, 0, 0);
    return own;
  }
  // The driver lets a thread with no context use a stream, which knows its own.
  if (current_call().is_of_runtime() || Scheduler::is_own_thread()) working_context();
  StreamPtr stream = gpu().streams.get(handle);
  require(stream->context->sticky == Status::Success, stream->context->sticky);
  return stream;
}

std::vector<TaskPtr> predecessors_in(Stream& stream) {
  std::vector<TaskPtr> tasks = {stream.last};
  if (is_legacy(stream)) {
    forbid_legacy_stream_in_capture(*stream.context);
    stream.context->blocking.append_to(tasks);
  } else if (stream.is_blocking()) {
    tasks.push_back(stream.context->legacy->last);
  }
  return tasks;
}

void advance(Stream& stream, const TaskPtr& task) {
  make_last(stream, task);
  let_work_run_ahead(task);
  Scheduler& scheduler = gpu().scheduler;
  if (!scheduler.is_crowded()) return;
  const Unlocked unlocked;
  scheduler.wait_for_room();
}

std::vector<TaskPtr> work_before(Stream& stream) {
  forbid_in_capture(stream);
  std::vector<TaskPtr> work = is_legacy(stream) ? predecessors_in(stream) : std::vector{stream.last};
  forbid_unsafe_call();
  return work;
}

void enqueue(const StreamPtr& stream, Command command) {
  if (stream->capture) return capture_command(*stream, std::move(command));
  advance(*stream, submit_command(*stream->context, share(std::move(command)), predecessors_in(*stream)));
}

void run_and_wait(const StreamPtr& stream, const Command& command) {
  assert(!stream->capture);
  Scheduler& scheduler = gpu().scheduler;
  Context& context = *stream->context;
  const TaskPtr task = scheduler.reserve(predecessors_in(*stream));
  make_last(*stream, task);
  {
    const Unlocked unlocked;
    scheduler.run_here(task, [&] { execute(context, command); });
  }
  wait_in(context, task);
}

void record_event(const std::shared_ptr<Event>& event, const StreamPtr& stream, bool is_external) {
  if (stream->capture) {
    if (is_external) return capture_command(*stream, RecordCommand{event});
    return capture_record(*event, *stream);
  }
  require(!is_external, Status::ErrorIllegalState);
  Command command = NoCommand{};
  if (event->shared)
    command = word_of_shared_event(*event, WordCommand::Action::Write, ++event->shared->recorded);
  event->recorded = submit_command(*stream->context, share(std::move(command)), predecessors_in(*stream));
  event->capture = nullptr;
  advance(*stream, TaskPtr(event->recorded));
}

void wait_for_event(const StreamPtr& stream, const std::shared_ptr<Event>& event, bool is_external) {
  if (stream->capture && is_external) return capture_command(*stream, WaitCommand{event});
  require(!is_external, Status::ErrorIllegalState);
  if (stream->capture || event->capture) return capture_wait(stream, *event, is_legacy(*stream));
  if (event->shared)
    return enqueue(stream,
                   word_of_shared_event(*event, WordCommand::Action::AwaitAtLeast, event->shared->recorded));
  std::vector<TaskPtr> after = predecessors_in(*stream);
  after.push_back(event->recorded);
  advance(*stream, gpu().scheduler.submit(nullptr, after));
}

void require_real_record(const Event& event) {
  if (!event.capture) return;
  require(!event.capture->has_ended);
  event.capture->is_invalid = true;
  refuse(Status::ErrorCapturedEvent);
}

}  // namespace kernspect::dropin
