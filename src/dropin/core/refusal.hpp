// How a call fails. The function that the program called catches this, and returns the status.
#pragma once

#include "dropin/abi/types.hpp"
#include "model/incident.hpp"

namespace kernspect::dropin {

struct Refusal {
  Status status;
  std::optional<Incident> incident = {};  // for what the user must hear of too
};

// Fails the call with only a status. That suits a mistake which the status explains, or which a program may
// make on purpose to probe the device.
[[noreturn]] inline void refuse(Status status) {
  throw Refusal{status};
}

inline void require(bool holds, Status status = Status::ErrorInvalidValue) {
  if (!holds) refuse(status);
}

// Returns what a pointer from the program leads to, and refuses a null one.
template <class T>
T& given(T* pointer) {
  if (pointer == nullptr) refuse(Status::ErrorInvalidValue);
  return *pointer;
}

// Stores a result that the program need not ask for.
template <class T, class Value>
void store_if_wanted(T* place, const Value& value) {
  if (place != nullptr) *place = static_cast<T>(value);
}

inline Incident warning(std::string message, ErrorCode code = ErrorCode::InvalidArgument) {
  return {.finding = {.message = std::move(message)}, .code = code, .severity = Severity::Warning};
}

// Fails a call that uses one of our functions in a way that we lack, and warns the user.
[[noreturn]] inline void refuse_unsupported(std::string_view what) {
  throw Refusal{Status::ErrorNotSupported,
                warning(fmt::format("{} is not supported", what), ErrorCode::UnsupportedInstruction)};
}

// Fails the call with a finding, for a bug of the program that concerns memory.
[[noreturn]] inline void refuse_access(FindingKind kind, std::string message, Address allocation = 0) {
  throw Refusal{
      Status::ErrorInvalidValue,
      Incident{{.kind = kind, .message = std::move(message), .detail = {.allocation = allocation}}}};
}

}  // namespace kernspect::dropin
