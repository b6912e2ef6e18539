// What stands behind the C API's opaque handles, and how its functions keep exceptions in. No exception may
// cross into C, so each function's body is a lambda within guard() or create():
//
//   ks_status ks_event_synchronize(ks_event* event) {
//     return guard([&] { require(event, "event").event.synchronize(); });
//   }
//
// Those catch whatever is thrown, keep it for ks_last_error(), and return its status.
#pragma once

#include <kernspect/kernspect.h>

#include <cstring>

#include "runtime/buffer.hpp"
#include "runtime/loaded_binary.hpp"
#include "runtime/stream.hpp"

namespace kernspect::capi {

struct LoaderState {
  Config config;
  std::shared_ptr<StatisticsCounter> statistics = std::make_shared<StatisticsCounter>();
  std::shared_ptr<ModuleCache> cache = std::make_shared<ModuleCache>();
};

}  // namespace kernspect::capi

struct ks_loader {
  kernspect::capi::LoaderState state;
};

struct ks_signature {
  std::shared_ptr<const kernspect::Kernel> kernel;
  std::string text = signature_of(*kernel);
  std::string target = to_string(kernel->target);
  mutable std::once_flag has_json = {};
  mutable std::string json = {};
};

struct ks_device {
  std::shared_ptr<kernspect::DeviceHold> hold;
  std::string name = hold->device()->name();
};

struct ks_report {
  std::string json;
  std::string text = {};
};

struct ks_buffer {
  std::shared_ptr<const kernspect::Buffer> buffer;
};

struct ks_stream {
  kernspect::Stream stream;
};

struct ks_event {
  kernspect::Event event;
};

namespace kernspect::capi {

const LoaderState& state_of(const ks_loader* loader);

ks_status to_status(ErrorCode code);

// Keeps the current exception for ks_last_error(), after the `diagnostics` that led up to it, and returns its
// status.
// Requires: it is called while an exception is being handled.
ks_status record_failure(Diagnostics diagnostics = {}) noexcept;

// Keeps `diagnostics` for ks_last_warnings() and ks_last_diagnostic(). It allocates nothing if there are
// none.
void record_diagnostics(const Diagnostics& diagnostics);

template <class Work>
ks_status guard(const Work& work) noexcept {
  try {
    work();
    return KS_OK;
  } catch (...) {
    return record_failure();
  }
}

// As guard(), for a call that can warn. `work` adds its warnings to the list that it is given.
template <class Work>
ks_status guard_with_warnings(const Work& work) noexcept {
  Diagnostics diagnostics;
  try {
    work(diagnostics);
    record_diagnostics(diagnostics);
    return KS_OK;
  } catch (...) {
    guard([&diagnostics] { record_diagnostics(diagnostics); });
    return record_failure(std::move(diagnostics));
  }
}

template <class T>
T& require(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(ErrorCode::InvalidArgument, {}, "`{}` is null", name);
  return *pointer;
}

inline const char* require_text(const char* text, const char* name) {
  return &require(text, name);
}

// As guard(), for a function that makes one handle. `*out` is the result of `make`, or null if that throws.
template <class T, class Make>
ks_status create(T** out, const Make& make) noexcept {
  return guard([&] {
    require(out, "the result") = nullptr;
    *out = make();
  });
}

template <class T, class Make>
ks_status create_with_warnings(T** out, const Make& make) noexcept {
  return guard_with_warnings([&](Diagnostics& warnings) {
    require(out, "the result") = nullptr;
    *out = make(warnings);
  });
}

// A ks_kernel is its slot, so that handing out one that is loaded already allocates nothing.
inline KernelSlot& slot_of(ks_kernel* kernel) {
  return require(reinterpret_cast<KernelSlot*>(kernel), "kernel");
}

inline ks_kernel* hand_out(const std::shared_ptr<KernelSlot>& slot, Diagnostics& warnings) {
  append(warnings, slot->current()->warnings);
  return reinterpret_cast<ks_kernel*>(KernelSlot::pin(slot));
}

template <class T>
size_t known_size(const T& sized) {
  if (sized.struct_size <= sizeof sized.struct_size)
    throw Error(ErrorCode::InvalidArgument, {}, "`struct_size` is not set");
  return std::min(sized.struct_size, sizeof sized);
}

// Copies a caller's struct, which may be of an older or a newer version than ours. The fields that it lacks
// are zeros, and null gives all zeros.
template <class T>
T read_sized(const T* given) {
  T value{};
  if (given != nullptr) std::memcpy(&value, given, known_size(*given));
  return value;
}

// Fills in as much of a caller's struct as its version has.
template <class T>
void write_sized(T* out, T value) {
  value.struct_size = require(out, "the result").struct_size;
  std::memcpy(out, &value, known_size(*out));
}

// Returns nothing for an unknown type, and for the types that only a buffer's elements can have.
std::optional<ScalarType> scalar_type_of(ks_type type);
std::optional<OtherElement> other_element_of(ks_type type);

inline ks_type to_c(std::optional<ScalarType> type) {
  return type ? static_cast<ks_type>(static_cast<int>(*type) + 1) : KS_TYPE_UNKNOWN;
}

}  // namespace kernspect::capi
