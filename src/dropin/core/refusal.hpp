// How a call fails. The function that the program called catches this, and returns the status.
#pragma once

#include "dropin/abi/types.hpp"
#include "model/incident.hpp"

namespace kernspect::dropin {

struct Refusal {
  Status status;
  std::optional<Incident> incident = {};  // for what the user must hear of too
};

// For a mistake that the status explains, or that a program may make on purpose to probe the device.
[[noreturn]] inline void refuse(Status status) {
  throw Refusal{status};
}

inline void require(bool holds, Status status = Status::ErrorInvalidValue) {
  if (!holds) refuse(status);
}

// Returns what a pointer from the program leads to.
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

// For a use of a function that we have, in a way that we lack.
[[noreturn]] inline void refuse_unsupported(std::string_view what) {
  throw Refusal{Status::ErrorNotSupported,
                warning(fmt::format("{} is not supported", what), ErrorCode::UnsupportedInstruction)};
}

// For a bug of the program that concerns memory.
[[noreturn]] inline void refuse_access(FindingKind kind, std::string message, Address allocation = 0) {
  throw Refusal{
      Status::ErrorInvalidValue,
      Incident{{.kind = kind, .message = std::move(message), .detail = {.allocation = allocation}}}};
}

}  // namespace kernspect::dropin
