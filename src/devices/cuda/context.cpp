#include <algorithm>
#include <atomic>

#include "devices/cuda/context.hpp"

#include <dlfcn.h>

namespace kernspect::cuda {
namespace {

struct LoadedDriver {
  Driver api;
  std::string failure;
};

std::string describe(const Driver& api, Result result) {
  const char* text = nullptr;
  api.cuGetErrorString(result, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error", result);
}

// Opens libcuda and fills in `api`. Returns what went wrong, or "" on success. The library is never closed,
// since its threads outlive us.
std::string load(Driver& api) {
  void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return "NVIDIA's driver, libcuda.so.1, is not installed";
  const auto get = reinterpret_cast<GetProcAddress>(::dlsym(library, "cuGetProcAddress_v2"));
  if (get == nullptr) return "NVIDIA's driver is older than CUDA 12.0";
  std::string failure;
  const auto find = [&](const char* name, int version) {
    void* function = nullptr;
    const Result result = get(name, &function, version, 0, nullptr);
    if (result == kStubLibrary) failure = "libcuda.so.1 is the toolkit's stub, and no real driver";
    if (function == nullptr && failure.empty() && version == kPinnedVersion)
      failure = fmt::format("NVIDIA's driver lacks {}", name);
    return function;
  };
#define DRIVER_FUNCTION(name, ...) \
  api.name = reinterpret_cast<decltype(api.name)>(find(#name, kPinnedVersion));
#include "devices/cuda/driver.def"
#undef DRIVER_FUNCTION
  if (!failure.empty()) return failure;
  if (const Result result = api.cuInit(0); result != kSuccess)
    return "NVIDIA's driver did not start: " + describe(api, result);
  api.cuDriverGetVersion(&api.version);
  if (api.version >= kParamInfoVersion)
    api.cuFuncGetParamInfo = reinterpret_cast<GetParamInfo>(find("cuFuncGetParamInfo", kParamInfoVersion));
  return "";
}

const LoadedDriver& loaded_driver() {
  static const LoadedDriver& kLoaded = *[] {
    auto* loaded = new LoadedDriver;  // never freed, since a static device may still need it at exit
    loaded->failure = load(loaded->api);
    return loaded;
  }();
  return kLoaded;
}

bool spoils_the_process(Result result) {
  return std::ranges::count(kFatalErrors, result) > 0;
}

// Every call fails once the process is spoiled, and the user needs to hear of that only once.
std::atomic<bool> has_told_of_fatal_error = false;

ErrorCode code_for(Result result) {
  switch (result) {
    case kOutOfMemory:
    case kCooperativeLaunchTooLarge:
    case kInvalidClusterSize:
    case kLaunchOutOfResources: return ErrorCode::LimitExceeded;
    case kNoBinaryForGpu: return ErrorCode::UnsupportedArchitecture;
    case kInvalidPtx: return ErrorCode::ValidationFailed;
    case kUnsupportedPtxVersion: return ErrorCode::UnsupportedPtxVersion;
    case kNotFound: return ErrorCode::KernelNotFound;
    default: return spoils_the_process(result) ? ErrorCode::KernelFault : ErrorCode::DeviceUnavailable;
  }
}

}  // namespace

const Driver& driver() {
  if (!loaded_driver().failure.empty())
    throw Error(ErrorCode::DeviceUnavailable, {}, "there is no CUDA device: {}", loaded_driver().failure);
  return loaded_driver().api;
}

void check(Result result, std::string_view doing, const Place& place, std::string_view details) {
  if (result == kSuccess) return;
  if (spoils_the_process(result)) has_told_of_fatal_error = true;
  const std::string_view advice =
      spoils_the_process(result)
          ? "; this process can no longer use the GPU, and the CPU device can say where a kernel faults"
          : "";
  throw Error(code_for(result), place, "cannot {}: {}{}{}{}", doing, describe(driver(), result), advice,
              details.empty() ? "" : "\n", details);
}

const Driver& Context::api() noexcept {
  return loaded_driver().api;
}

Context::Context(int ordinal) {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (ordinal >= count)
    throw Error(ErrorCode::DeviceUnavailable, {}, "there is no CUDA device {}; the driver sees {}", ordinal,
                count);
  check(api().cuDeviceGet(&device_, ordinal), "find the GPU");
  check(api().cuDevicePrimaryCtxRetain(&handle_, device_), "open the GPU");
}

Context::~Context() {
  api().cuDevicePrimaryCtxRelease(device_);
}

uint32_t Context::attribute(int which) const {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, which, device_), "ask about the GPU");
  return static_cast<uint32_t>(value);
}

void Context::keep_failure(Result result) const noexcept {
  if (spoils_the_process(result) && has_told_of_fatal_error) return;
  try {
    check(result, "finish the GPU's work");
  } catch (...) {
    unreported_.add(std::current_exception());
  }
}

Context::Scope::~Scope() {
  Handle popped = nullptr;
  if (is_pushed_) api().cuCtxPopCurrent(&popped);
}

}  // namespace kernspect::cuda
