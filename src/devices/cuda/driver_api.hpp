// Our own declarations of the CUDA driver, so that building needs no toolkit. A test compares them with
// cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kernspect::cuda {

// Asking for a later version would change the signatures of some functions.
inline constexpr int kPinnedVersion = 12000;
inline constexpr int kParamInfoVersion = 12040;

using Result = int;
using Handle = void*;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kStubLibrary = 34;
inline constexpr Result kNoBinaryForGpu = 209;
inline constexpr Result kInvalidPtx = 218;
inline constexpr Result kUnsupportedPtxVersion = 222;
inline constexpr Result kNotFound = 500;
inline constexpr Result kNotReady = 600;
inline constexpr Result kIllegalAddress = 700;
inline constexpr Result kLaunchOutOfResources = 701;
inline constexpr Result kCooperativeLaunchTooLarge = 720;
inline constexpr Result kInvalidClusterSize = 912;

// After any of these, cuda.h says that the process or its context can do no more work.
inline constexpr std::array<Result, 13> kFatalErrors = {226, 700, 702, 710, 714, 715, 716,
                                                        717, 718, 719, 721, 810, 911};

// Device attributes. Those for y and z follow that for x.
inline constexpr int kMaxThreadsPerBlock = 1;
inline constexpr int kMaxBlockX = 2;
inline constexpr int kMaxGridX = 5;
inline constexpr int kMaxRegistersPerBlock = 12;
inline constexpr int kMultiprocessors = 16;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kPageableMemoryAccess = 88;
inline constexpr int kMaxSharedOptIn = 97;

// Function attributes.
inline constexpr int kMaxDynamicShared = 8;
inline constexpr int kSharedCarveout = 9;
inline constexpr int kAllowsLargeClusters = 14;

// Pointer attributes.
inline constexpr int kDeviceOrdinal = 9;

// JIT options.
inline constexpr int kJitMaxRegisters = 0;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogSize = 6;
inline constexpr int kJitOptimizationLevel = 7;

// Markers in a launch's `extra` list.
inline constexpr uintptr_t kArgumentBuffer = 1;
inline constexpr uintptr_t kArgumentBufferSize = 2;

// Launch attributes.
inline constexpr int kCooperative = 2;
inline constexpr int kClusterDimension = 4;

struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<unsigned, 16> value = {};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned dynamic_shared;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

using GetProcAddress = Result (*)(const char* name, void** function, int version, uint64_t flags,
                                  int* status);
using GetParamInfo = Result (*)(Handle function, size_t index, size_t* offset, size_t* size);

struct Driver {
#define DRIVER_FUNCTION(name, abi, ...) \
  Result (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
#include "devices/cuda/driver.def"
#undef DRIVER_FUNCTION

  GetParamInfo cuFuncGetParamInfo = nullptr;  // null before CUDA 12.4
  int version = 0;
};

}  // namespace kernspect::cuda
