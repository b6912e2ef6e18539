// How a failure within the runtime becomes a HIP error.
#pragma once

#include <functional>

#include "base/error.hpp"
#include "hip/hip_runtime_api.h"

namespace kernspect::hip {

struct Failure {
  hipError_t code = hipErrorUnknown;
  std::string message;  // empty if it has already been reported, or is an ordinary answer
};

template <class... Args>
[[noreturn]] void fail(hipError_t code, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure{code, fmt::format(format, std::forward<Args>(args)...)};
}

// Runs the body of an entry point, under the runtime's one lock. A failure becomes the thread's last
// error. Since a code cannot name an argument, its cause goes to standard error.
hipError_t guarded(const char* function, const std::function<void()>& body) noexcept;

// For a pointer that the caller passed.
template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) fail(hipErrorInvalidValue, "a pointer argument is null");
  return *pointer;
}

}  // namespace kernspect::hip
