#include "hip/runtime/status.hpp"

#include <cstdio>
#include <mutex>

#include "base/text.hpp"

namespace kernspect::hip {
namespace {

thread_local hipError_t last_error = hipSuccess;
std::mutex runtime_mutex;

struct ErrorText {
  hipError_t code;
  const char* name;
  const char* description;
};

#define KERNSPECT_ROW(name, value, description) {name, #name, description},
constexpr ErrorText kErrorTexts[] = {KERNSPECT_HIP_ERRORS(KERNSPECT_ROW)};

const ErrorText& text_of(hipError_t code) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.code == code) return text;
  }
  return text_of(hipErrorUnknown);
}

hipError_t code_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::ParameterMismatch: return hipErrorInvalidValue;
    case ErrorCode::LimitExceeded: return hipErrorInvalidConfiguration;
    case ErrorCode::DeviceUnavailable: return hipErrorNoDevice;
    default: return hipErrorInvalidImage;
  }
}

Failure attempt(const std::function<void()>& body) {
  try {
    const std::lock_guard lock(runtime_mutex);
    body();
    return {hipSuccess};
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    return {code_for(error.code()), error.diagnostic().message};
  } catch (const std::bad_alloc&) {
    return {hipErrorOutOfMemory};
  } catch (const std::exception& error) {
    return {hipErrorUnknown, error.what()};
  }
}

}  // namespace

hipError_t guarded(const char* function, const std::function<void()>& body) noexcept {
  const Failure failure = attempt(body);
  if (failure.code != hipSuccess) last_error = failure.code;
  if (!failure.message.empty())
    std::fprintf(stderr, "kernspect: error: %s: %s\n", function, printable_lines(failure.message).c_str());
  return failure.code;
}

}  // namespace kernspect::hip

const char* hipGetErrorName(hipError_t error) {
  return kernspect::hip::text_of(error).name;
}

const char* hipGetErrorString(hipError_t error) {
  return kernspect::hip::text_of(error).description;
}

hipError_t hipGetLastError() {
  return std::exchange(kernspect::hip::last_error, hipSuccess);
}

hipError_t hipPeekAtLastError() {
  return kernspect::hip::last_error;
}
