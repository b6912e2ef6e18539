#include "dropin/api/entry.hpp"

#include "dropin/core/failure.hpp"
#include "dropin/core/gpu.hpp"

namespace kernspect::dropin::api {

Status& last_error() {
  thread_local Status status = Status::Success;
  return status;
}

Status run_call(const Call& call, Status (*body)(void* state), void* state, bool needs_gpu) noexcept {
  if (!needs_gpu) return body(state);
  Status status = Status::ErrorInitializationError;
  // In a child of fork() the lock may be held for ever, by a thread that is not there.
  if (!is_forked_from_user()) {
    // A function of the program's that we call may call us in turn.
    const Call outer = std::exchange(current_call(), call);
    const std::lock_guard lock(call_lock());
    try {
      status = body(state);
    } catch (...) {
      status = report_failed_call();
      if (call.is_of_runtime()) last_error() = status;
    }
    current_call() = outer;
  }
  return status;
}

void missing() {
  refuse_unsupported(current_call().name);
}

}  // namespace kernspect::dropin::api
