// What stands behind the C API's opaque handles, and how its functions keep exceptions in.
#pragma once

#include <kernspect/kernspect.h>

#include <cstring>

#include "runtime/module_cache.hpp"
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
  std::shared_ptr<kernspect::Device> device;
  std::string name = device->name();
};

struct ks_buffer {
  std::shared_ptr<const kernspect::DeviceBuffer> memory;
  uint64_t misalignment = 0;
};

struct ks_stream {
  kernspect::Stream stream;
};

// Handing out a cached kernel must not allocate, so a ks_kernel is counted, and kept by its binary.
struct ks_kernel {
  std::shared_ptr<kernspect::KernelSlot> slot;
  std::atomic<size_t> references = 1;
};

namespace kernspect::capi {

const LoaderState& state_of(const ks_loader* loader);

ks_status to_status(ErrorCode code);

// Requires: it is called while an exception is being handled.
ks_status record_failure() noexcept;

template <class Work>
ks_status guard(const Work& work) noexcept {
  try {
    work();
    return KS_OK;
  } catch (...) {
    return record_failure();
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

// For a function that makes one handle.
template <class T, class Make>
ks_status create(T** out, const Make& make) noexcept {
  return guard([&] {
    require(out, "the result") = nullptr;
    *out = make();
  });
}

template <class T>
size_t known_size(const T& sized) {
  if (sized.struct_size <= sizeof sized.struct_size)
    throw Error(ErrorCode::InvalidArgument, {}, "`struct_size` is not set");
  return std::min(sized.struct_size, sizeof sized);
}

// The caller's struct may be of an older or a newer version. Null gives the defaults.
template <class T>
T read_sized(const T* given) {
  T value{};
  if (given != nullptr) std::memcpy(&value, given, known_size(*given));
  return value;
}

template <class T>
void write_sized(T* out, T value) {
  value.struct_size = require(out, "the result").struct_size;
  std::memcpy(out, &value, known_size(*out));
}

inline ks_type to_c(std::optional<ScalarType> type) {
  return type ? static_cast<ks_type>(static_cast<int>(*type) + 1) : KS_TYPE_UNKNOWN;
}

}  // namespace kernspect::capi
