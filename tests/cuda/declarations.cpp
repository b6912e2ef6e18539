// Compiles only if our declarations of the driver agree with the toolkit's.
#include <type_traits>

#include "devices/cuda/driver_api.hpp"

// After ours, since these rename many functions with macros.
#include <cuda.h>
#include <cudaTypedefs.h>

namespace ours = kernspect::cuda;

template <class Ours, class Theirs>
constexpr bool passes_alike() {
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>) {
    return true;  // a handle, or bytes
  } else {
    return sizeof(std::remove_pointer_t<Ours>) == sizeof(std::remove_pointer_t<Theirs>);
  }
}

template <class... Ours, class... Theirs>
constexpr bool agree(ours::Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return (passes_alike<Ours, Theirs>() && ...);
}

#define DRIVER_FUNCTION(name, abi, ...)  \
  static_assert(abi <= kPinnedVersion && \
                agree(static_cast<Result (*)(__VA_ARGS__)>(nullptr), PFN_##name##_v##abi()));
namespace kernspect::cuda {
#include "devices/cuda/driver.def"
}

static_assert(agree(ours::GetProcAddress(), PFN_cuGetProcAddress_v12000()));
static_assert(agree(ours::GetParamInfo(), PFN_cuFuncGetParamInfo_v12040()));

static_assert(offsetof(ours::LaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(ours::LaunchConfig, dynamic_shared) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(ours::LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(ours::LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(ours::LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(offsetof(ours::LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(ours::LaunchAttribute) == sizeof(CUlaunchAttribute));

static_assert(ours::kSuccess == CUDA_SUCCESS);
static_assert(ours::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(ours::kStubLibrary == CUDA_ERROR_STUB_LIBRARY);
static_assert(ours::kNoBinaryForGpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(ours::kInvalidPtx == CUDA_ERROR_INVALID_PTX);
static_assert(ours::kUnsupportedPtxVersion == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
static_assert(ours::kNotFound == CUDA_ERROR_NOT_FOUND);
static_assert(ours::kNotReady == CUDA_ERROR_NOT_READY);
static_assert(ours::kMultiprocessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(ours::kIllegalAddress == CUDA_ERROR_ILLEGAL_ADDRESS);
static_assert(ours::kLaunchOutOfResources == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
static_assert(ours::kCooperativeLaunchTooLarge == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
static_assert(ours::kInvalidClusterSize == CUDA_ERROR_INVALID_CLUSTER_SIZE);
static_assert(ours::kFatalErrors ==
              std::array<ours::Result, 13>{
                  CUDA_ERROR_CONTAINED, CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT,
                  CUDA_ERROR_ASSERT, CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                  CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE, CUDA_ERROR_INVALID_PC,
                  CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_TENSOR_MEMORY_LEAK, CUDA_ERROR_MPS_CLIENT_TERMINATED,
                  CUDA_ERROR_EXTERNAL_DEVICE});
static_assert(ours::kAllowsLargeClusters == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
static_assert(ours::kPageableMemoryAccess == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
static_assert(ours::kDeviceOrdinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(ours::kCooperative == CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
static_assert(ours::kMaxThreadsPerBlock == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(ours::kMaxBlockX + 2 == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
static_assert(ours::kMaxGridX + 2 == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
static_assert(ours::kMaxRegistersPerBlock == CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
static_assert(ours::kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(ours::kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(ours::kMaxSharedOptIn == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(ours::kMaxDynamicShared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(ours::kSharedCarveout == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
static_assert(ours::kJitMaxRegisters == CU_JIT_MAX_REGISTERS);
static_assert(ours::kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
static_assert(ours::kJitErrorLogSize == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(ours::kJitOptimizationLevel == CU_JIT_OPTIMIZATION_LEVEL);
static_assert(ours::kArgumentBuffer == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
static_assert(ours::kArgumentBufferSize == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
static_assert(ours::kClusterDimension == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
