#include "dropin/api/stream_calls.hpp"

#include <algorithm>

#include "dropin/core/call.hpp"
#include "dropin/core/capture.hpp"
#include "dropin/core/checks.hpp"
#include "dropin/core/streams.hpp"

namespace kernspect::dropin::api {
namespace {

// A lower number is more urgent. Here all streams have a thread at once, so none ever has to wait for
// another.
constexpr int kMostUrgent = -5;

// Answers a query, and yields if the work is not done. A program that spins on a query would otherwise starve
// the very work that it asks about.
Status answer_whether_done(Context& context, bool is_done) {
  reveal_fault(context);
  if (is_done) return Status::Success;
  const Unlocked unlocked;
  std::this_thread::yield();
  return Status::ErrorNotReady;
}

std::shared_ptr<Event> event_for(Handle handle) {
  if (current_call().is_of_runtime() || Scheduler::is_own_thread()) working_context();
  return gpu().events.get(handle);
}

// Returns true if `task` is done. A program that learns this may rely on it, so it counts as a wait.
bool tell_if_done(const TaskPtr& task) {
  if (history_of_streams() != nullptr) gpu().checker->note(Caveat::OneSchedule);
  if (task && !task->is_done()) return false;
  gpu().scheduler.note_seen(task);
  return true;
}

bool has_happened(const Event& event) {
  if (event.shared) return event.shared->reached >= event.shared->recorded;
  return tell_if_done(event.recorded);
}

void queue_word(Handle stream_handle, WordCommand::Action action, Address address, uint64_t value,
                uint32_t size) {
  const StreamPtr stream = stream_for(stream_handle);
  require(address % size == 0);
  gpu().memory.check(address, size, action == WordCommand::Action::Write, "a stream uses");
  enqueue(stream, WordCommand{action, address, value, size});
}

WordCommand::Action comparison_of(unsigned flags) {
  require(flags <= static_cast<unsigned>(WordCommand::Action::AwaitNor));
  return static_cast<WordCommand::Action>(flags);
}

}  // namespace

void create_stream_with_priority(Handle* stream, unsigned flags, int priority) {
  Context& context = working_context();
  require(stream != nullptr && (flags & ~kStreamNonBlocking) == 0);
  *stream = gpu().streams.add(create_stream(context, flags, std::clamp(priority, kMostUrgent, 0)));
}

void create_stream_with_flags(Handle* stream, unsigned flags) {
  create_stream_with_priority(stream, flags, 0);
}

void create_plain_stream(Handle* stream) {
  create_stream_with_flags(stream, 0);
}

// The work that is in the stream goes on.
void destroy_stream(Handle handle) {
  const StreamPtr stream = stream_for(handle);
  require(stream->handle != nullptr, Status::ErrorInvalidResourceHandle);
  gpu().streams.remove(handle);
  if (stream->capture && stream->capture->streams.front() == stream) abandon_capture(*stream);
}

void get_priority_range(int* least, int* greatest) {
  working_context();
  store_if_wanted(least, 0);
  store_if_wanted(greatest, kMostUrgent);
}

void get_stream_priority(Handle stream, int* priority) {
  given(priority) = stream_for(stream)->priority;
}

void get_stream_flags(Handle stream, unsigned* flags) {
  given(flags) = stream_for(stream)->flags;
}

void get_stream_id(Handle stream, uint64_t* id) {
  given(id) = stream_for(stream)->id;
}

void get_stream_device(Handle stream, int* device) {
  stream_for(stream);
  given(device) = 0;
}

void get_stream_context(Handle stream, Handle* context) {
  given(context) = stream_for(stream)->context->handle;
}

void get_stream_contexts(Handle stream, Handle* context, Handle* green_context) {
  store_if_wanted(context, stream_for(stream)->context->handle);
  store_if_wanted(green_context, nullptr);
}

void set_stream_attribute(Handle handle, LaunchAttributeId id, const AttributeValue* value) {
  const StreamPtr stream = stream_for(handle);
  stream->attributes[static_cast<int>(id)] = given(value);
  if (id == LaunchAttributeId::Priority)
    stream->priority = std::clamp(static_cast<int>(value->front()), kMostUrgent, 0);
}

void get_stream_attribute(Handle handle, LaunchAttributeId id, AttributeValue* value) {
  const StreamPtr stream = stream_for(handle);
  given(value) = id == LaunchAttributeId::Priority ? AttributeValue{static_cast<uint32_t>(stream->priority)}
                                                   : stream->attributes[static_cast<int>(id)];
}

void copy_stream_attributes(Handle to, Handle from) {
  stream_for(to)->attributes = stream_for(from)->attributes;
}

void synchronize_stream(Handle handle) {
  const StreamPtr stream = stream_for(handle);
  wait_in(*stream->context, gpu().scheduler.submit(nullptr, work_before(*stream)));
}

Status query_stream(Handle handle) {
  const StreamPtr stream = stream_for(handle);
  return answer_whether_done(*stream->context, std::ranges::all_of(work_before(*stream), tell_if_done));
}

void make_stream_wait(Handle stream, Handle event, unsigned flags) {
  require((flags & ~kEventIsExternal) == 0);
  wait_for_event(stream_for(stream), event_for(event), flags != 0);
}

void launch_host_function(Handle stream, HostFunction function, void* data) {
  require(function != nullptr);
  enqueue(stream_for(stream), HostCommand{function, data});
}

void add_callback(Handle handle, StreamCallback callback, void* data, unsigned flags) {
  const StreamPtr stream = stream_for(handle);
  require(callback != nullptr && flags == 0);
  forbid_in_capture(*stream);
  enqueue(stream, HostCommand{nullptr, data, callback, handle});
}

void write_u32(Handle stream, Address address, uint32_t value, unsigned) {
  queue_word(stream, WordCommand::Action::Write, address, value, sizeof value);
}

void write_u64(Handle stream, Address address, uint64_t value, unsigned) {
  queue_word(stream, WordCommand::Action::Write, address, value, sizeof value);
}

void await_u32(Handle stream, Address address, uint32_t value, unsigned flags) {
  queue_word(stream, comparison_of(flags), address, value, sizeof value);
}

void await_u64(Handle stream, Address address, uint64_t value, unsigned flags) {
  queue_word(stream, comparison_of(flags), address, value, sizeof value);
}

void create_event_with_flags(Handle* result, unsigned flags) {
  const auto event = std::make_shared<Event>(Event{nullptr, &working_context(), flags});
  require(result != nullptr && flags < 8);
  if ((flags & kEventInterprocess) != 0) {
    require((flags & kEventDisableTiming) != 0);
    const SharedFile::Ptr file = SharedFile::create(sizeof(SharedEventState));
    event->shared = std::reinterpret_pointer_cast<SharedEventState>(map_shared(file));
    event->shareable = file->handle(file->size());
  }
  *result = gpu().events.add(event);
}

void create_event(Handle* event) {
  create_event_with_flags(event, 0);
}

void destroy_event(Handle event) {
  gpu().events.remove(event_for(event)->handle);
}

void record_with_flags(Handle event, Handle stream, unsigned flags) {
  require((flags & ~kEventIsExternal) == 0);
  record_event(event_for(event), stream_for(stream), flags != 0);
}

void record(Handle event, Handle stream) {
  record_with_flags(event, stream, 0);
}

Status query_event(Handle handle) {
  const std::shared_ptr<Event> event = event_for(handle);
  require_real_record(*event);
  forbid_unsafe_call();
  return answer_whether_done(*event->context, has_happened(*event));
}

void synchronize_event(Handle handle) {
  const std::shared_ptr<Event> event = event_for(handle);
  require_real_record(*event);
  forbid_unsafe_call();
  if (!event->shared) return wait_in(*event->context, TaskPtr(event->recorded));
  const StreamPtr own = create_stream(*event->context, kStreamNonBlocking, 0);
  wait_for_event(own, event, false);
  wait_in(*event->context, own->last);
}

Status get_elapsed_time(float* milliseconds, Handle start_handle, Handle end_handle) {
  const std::shared_ptr<Event> start = event_for(start_handle);
  const std::shared_ptr<Event> end = event_for(end_handle);
  require(milliseconds != nullptr);
  for (const Event* event : {start.get(), end.get()}) {
    require_real_record(*event);
    require(event->recorded && (event->flags & kEventDisableTiming) == 0, Status::ErrorInvalidResourceHandle);
  }
  if (!has_happened(*start) || !has_happened(*end)) return Status::ErrorNotReady;
  *milliseconds =
      std::chrono::duration<float, std::milli>(end->recorded->end_time() - start->recorded->end_time())
          .count();
  return Status::Success;
}

}  // namespace kernspect::dropin::api
