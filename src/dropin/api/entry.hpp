// What happens around every call that a program makes.
//
// The functions in this folder are plain C++: one that returns nothing has succeeded, and one that fails
// throws. A status that one returns, such as "not ready", is an answer and no failure. `enter` runs one by
// CUDA's conventions. It notes who is calling, takes the lock, makes a status of any exception, and for the
// runtime keeps that as the thread's last error.
#pragma once

#include <string_view>
#include <type_traits>

#include "dropin/abi/types.hpp"
#include "dropin/core/call.hpp"

namespace kernspect::dropin::api {

Status& last_error();

// Runs `body(state)` as that call. With `needs_gpu` false, it runs in a child of fork() too, with no lock.
Status run_call(const Call& call, Status (*body)(void* state), void* state, bool needs_gpu) noexcept;

// The body of every function that we lack.
void missing();

// Returns the form of a driver's function that a program built for that CUDA version means by `name`, or
// null.
void* find_driver_function(std::string_view name, int version, bool is_per_thread);

// A function whose result is a value of its own, such as an error's name, gives zeros if it fails.
template <class Result, class... Parameters>
[[gnu::noinline]] auto enter(const Call& call, Result (*function)(Parameters...), Parameters... arguments) {
  constexpr bool kGivesStatus = std::is_void_v<Result> || std::is_same_v<Result, Status>;
  std::conditional_t<kGivesStatus, Status, Result> result{};
  auto body = [&] {
    if constexpr (std::is_void_v<Result>) {
      function(arguments...);
    } else {
      result = function(arguments...);
    }
    if constexpr (kGivesStatus) return result;
    return Status::Success;
  };
  const auto call_body = [](void* state) { return (*static_cast<decltype(body)*>(state))(); };
  const Status status = run_call(call, call_body, &body, !std::is_same_v<Result, const char*>);
  if constexpr (kGivesStatus) result = status;
  return result;
}

}  // namespace kernspect::dropin::api
