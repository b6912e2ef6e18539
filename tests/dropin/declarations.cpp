// Compiles only if our types, constants and signatures agree with the headers of the toolkit, of CUDA 12
// or 13. The test writes `rows.inc` from our tables, with a row for each function that those headers declare.
#include <type_traits>

#include "dropin/api/allocations.hpp"
#include "dropin/api/array_copies.hpp"
#include "dropin/api/capture_calls.hpp"
#include "dropin/api/context_calls.hpp"
#include "dropin/api/copies.hpp"
#include "dropin/api/devices.hpp"
#include "dropin/api/errors.hpp"
#include "dropin/api/graph_calls.hpp"
#include "dropin/api/launches.hpp"
#include "dropin/api/lookups.hpp"
#include "dropin/api/mappings.hpp"
#include "dropin/api/modules.hpp"
#include "dropin/api/node_calls.hpp"
#include "dropin/api/pools.hpp"
#include "dropin/api/registration.hpp"
#include "dropin/api/stream_calls.hpp"
#include "dropin/api/tensor_maps.hpp"
#include "dropin/api/textures.hpp"

// After ours, since these rename many functions with macros.
#include <cuda.h>
#include <cudaProfiler.h>
#include <cudaProfilerTypedefs.h>
#include <cudaTypedefs.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <fatbinary_section.h>

using namespace kernspect::dropin;

template <class T>
constexpr size_t size_if_complete() {
  if constexpr (requires { sizeof(T); } && !std::is_void_v<T> && !std::is_function_v<T>) return sizeof(T);
  return 0;
}

// We write only the start of these, and leave what is reserved after it.
template <class T>
constexpr bool kIsStart =
    std::is_same_v<T, PointerAttributes> || std::is_same_v<T, FunctionAttributes> ||
    std::is_same_v<T, Resource<ChannelFormat>> || std::is_same_v<T, Resource<DriverFormat>>;

template <class Ours, class Theirs>
constexpr bool passes_alike() {
  using OurTarget = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  constexpr size_t kOurs = std::is_pointer_v<Ours> ? size_if_complete<OurTarget>() : 0;
  constexpr size_t kTheirs =
      std::is_pointer_v<Theirs> ? size_if_complete<std::remove_pointer_t<Theirs>>() : 0;
  const bool targets_agree = kOurs == 0 || kOurs == kTheirs || (kIsStart<OurTarget> && kOurs < kTheirs);
  return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs> &&
         std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs> && targets_agree;
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool agree(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  using Returned = std::conditional_t<std::is_void_v<OurResult>, Status, OurResult>;
  return passes_alike<Returned, TheirResult>() && (passes_alike<Ours, Theirs>() && ...);
}

#define SIGNATURE(ours, theirs) static_assert(agree(&api::ours, theirs{}));
#define SAME(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs));
#include "rows.inc"

#define PROPERTY(runtime, type, name, count, attribute) IN_##runtime(type name[count];)
#define IN_0(...) __VA_ARGS__
#if CUDART_VERSION < 13000
#define IN_12 IN_0
#define IN_13(...)
#else
#define IN_12(...)
#define IN_13 IN_0
#endif

struct Properties {
  char start[256 + 16 + 12];
  uint64_t totalGlobalMem;
#include "dropin/abi/properties.def"
};
#undef PROPERTY
#define PROPERTY(runtime, type, name, count, attribute)                         \
  IN_##runtime(SAME(offsetof(Properties, name), offsetof(cudaDeviceProp, name)) \
                   SAME(sizeof(Properties::name), sizeof(cudaDeviceProp::name)))
#include "dropin/abi/properties.def"
SAME(sizeof(Properties), sizeof(cudaDeviceProp))

#define ATTRIBUTE(name, number, value) SAME(number, CU_DEVICE_ATTRIBUTE_##name)
#include "dropin/abi/attributes.def"

#define FIELD(Ours, ours, Theirs, theirs) SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))
FIELD(PitchedPointer, height, cudaPitchedPtr, ysize)
FIELD(AccessDescription, flags, cudaMemAccessDesc, flags)
FIELD(ContextParameters, graphics, CUctxCreateParams, cigParams)
FIELD(PointerAttributes, device_pointer, cudaPointerAttributes, devicePointer)
FIELD(PointerAttributes, host_pointer, cudaPointerAttributes, hostPointer)
FIELD(RuntimeCopy3D, from, cudaMemcpy3DParms, srcPtr)
FIELD(RuntimeCopy3D, to_position, cudaMemcpy3DParms, dstPos)
FIELD(RuntimeCopy3D, kind, cudaMemcpy3DParms, kind)
FIELD(Resource<ChannelFormat>, width, cudaResourceDesc, res.linear.sizeInBytes)
FIELD(Resource<ChannelFormat>, pitch, cudaResourceDesc, res.pitch2D.pitchInBytes)
FIELD(Resource<DriverFormat>, pitch, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes)
FIELD(TextureSettings, is_normalized, cudaTextureDesc, normalizedCoords)
FIELD(TextureSettings, levels.highest, cudaTextureDesc, maxMipmapLevelClamp)
FIELD(DriverTextureSettings, border, CUDA_TEXTURE_DESC, borderColor)
FIELD(ArrayDescription3D, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags)
FIELD(PeerCopy3D, to.device, cudaMemcpy3DPeerParms, dstDevice)
FIELD(DriverCopy2D, from.host, CUDA_MEMCPY2D, srcHost)
FIELD(DriverCopy2D, to.pitch, CUDA_MEMCPY2D, dstPitch)
FIELD(DriverCopy2D, width, CUDA_MEMCPY2D, WidthInBytes)
FIELD(DriverCopy3D, from.device, CUDA_MEMCPY3D, srcDevice)
FIELD(DriverCopy3D, to.height, CUDA_MEMCPY3D, dstHeight)
FIELD(DriverCopy3D, to.height, CUDA_MEMCPY3D_PEER, dstHeight)
FIELD(FunctionAttributes, sizes, cudaFuncAttributes, sharedSizeBytes)
FIELD(FunctionAttributes, max_threads, cudaFuncAttributes, maxThreadsPerBlock)
FIELD(FunctionAttributes, others, cudaFuncAttributes, numRegs)
SAME(offsetof(FunctionAttributes, others) + 11 * sizeof(int),
     offsetof(cudaFuncAttributes, nonPortableClusterSizeAllowed))
FIELD(LaunchAttribute, value, cudaLaunchAttribute, val)
SAME(sizeof(LaunchAttribute), sizeof(cudaLaunchAttribute))
SAME(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute))
FIELD(LaunchConfig<size_t>, shared, cudaLaunchConfig_t, dynamicSmemBytes)
FIELD(LaunchConfig<size_t>, attribute_count, cudaLaunchConfig_t, numAttrs)
FIELD(LaunchConfig<unsigned>, shared, CUlaunchConfig, sharedMemBytes)
FIELD(LaunchConfig<unsigned>, attribute_count, CUlaunchConfig, numAttrs)
FIELD(KernelNodeParameters, shared, cudaKernelNodeParams, sharedMemBytes)
FIELD(KernelNodeParameters, extra, cudaKernelNodeParams, extra)
FIELD(DriverKernelNodeParameters, kernel, CUDA_KERNEL_NODE_PARAMS, kern)
FIELD(SetNodeParameters, element_size, cudaMemsetParams, elementSize)
FIELD(SetNodeParameters, height, cudaMemsetParams, height)
FIELD(PoolProperties, max_size, cudaMemPoolProps, maxSize)
FIELD(AllocationNodeParameters, size, cudaMemAllocNodeParams, bytesize)
FIELD(AllocationNodeParameters, address, cudaMemAllocNodeParams, dptr)
FIELD(NodeParameters, copy.parameters, cudaGraphNodeParams, memcpy.copyParams)
FIELD(NodeParameters, driver_copy.parameters, CUgraphNodeParams, memcpy.copyParams)
FIELD(NodeParameters, conditional.bodies, cudaGraphNodeParams, conditional.phGraph_out)
FIELD(UpdateInfo, node, cudaGraphExecUpdateResultInfo, errorNode)
FIELD(InstantiateParameters, result, cudaGraphInstantiateParams, result_out)
FIELD(PhysicalProperties, location, CUmemAllocationProp, location)
FIELD(FatbinWrapper, before_linking, __fatBinC_Wrapper_t, filename_or_fatbins)

SAME(FatbinWrapper::kMagic, FATBINC_MAGIC)
SAME(kStreamNonBlocking, cudaStreamNonBlocking)
SAME(kEventDisableTiming, cudaEventDisableTiming)
SAME(kEventInterprocess, cudaEventInterprocess)
SAME(kEventIsExternal, cudaEventRecordExternal)
SAME(kEventIsExternal, cudaEventWaitExternal)
SAME(kArrayLayered, cudaArrayLayered)
SAME(kArrayCube, cudaArrayCubemap)
SAME(kArrayGather, cudaArrayTextureGather)
SAME(kTextureReadsIntegers, CU_TRSF_READ_AS_INTEGER)
SAME(kTextureNormalized, CU_TRSF_NORMALIZED_COORDINATES)
SAME(kTextureSrgb, CU_TRSF_SRGB)
SAME(kTextureSeamless, CU_TRSF_SEAMLESS_CUBEMAP)
SAME(ResourceType::Pitched, cudaResourceTypePitch2D)
SAME(kRegisterReadOnly, cudaHostRegisterReadOnly)
SAME(kFileDescriptorHandle, cudaMemHandleTypePosixFileDescriptor)
SAME(kDeviceLocation, cudaMemLocationTypeDevice)
SAME(kHostLocation, cudaMemLocationTypeHost)
SAME(CopyKind::DeviceToHost, cudaMemcpyDeviceToHost)
SAME(CopyKind::Default, cudaMemcpyDefault)
SAME(MemoryType::Device, cudaMemoryTypeDevice)
SAME(MemoryType::Managed, cudaMemoryTypeManaged)
SAME(MemoryType::Host, CU_MEMORYTYPE_HOST)
SAME(DriverMemoryType::Device, CU_MEMORYTYPE_DEVICE)
SAME(DriverMemoryType::Unified, CU_MEMORYTYPE_UNIFIED)
SAME(CaptureMode::ThreadLocal, cudaStreamCaptureModeThreadLocal)
SAME(CaptureStatus::Invalidated, cudaStreamCaptureStatusInvalidated)
SAME(ConditionalType::While, cudaGraphCondTypeWhile)
SAME(NodeType::Host, cudaGraphNodeTypeHost)
SAME(NodeType::EventRecord, cudaGraphNodeTypeEventRecord)
SAME(NodeType::MemFree, cudaGraphNodeTypeMemFree)
SAME(NodeType::Conditional, cudaGraphNodeTypeConditional)
SAME(FunctionAttribute::Registers, CU_FUNC_ATTRIBUTE_NUM_REGS)
SAME(FunctionAttribute::MaxDynamicShared, cudaFuncAttributeMaxDynamicSharedMemorySize)
SAME(FunctionAttribute::NonPortableCluster, cudaFuncAttributeNonPortableClusterSizeAllowed)
SAME(FunctionAttribute::ClusterPolicy, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
SAME(LaunchAttributeId::Cooperative, cudaLaunchAttributeCooperative)
SAME(LaunchAttributeId::ClusterDimension, cudaLaunchAttributeClusterDimension)
SAME(LaunchAttributeId::ProgrammaticEvent, cudaLaunchAttributeProgrammaticEvent)
SAME(LaunchAttributeId::Priority, cudaLaunchAttributePriority)
SAME(LaunchAttributeId::CompletionEvent, cudaLaunchAttributeLaunchCompletionEvent)
SAME(LaunchAttributeId::DeviceUpdatableNode, cudaLaunchAttributeDeviceUpdatableKernelNode)
SAME(PointerAttribute::HostPointer, CU_POINTER_ATTRIBUTE_HOST_POINTER)
SAME(PointerAttribute::DeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
SAME(PointerAttribute::Mapped, CU_POINTER_ATTRIBUTE_MAPPED)
SAME(JitOption::ErrorLogSize, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
SAME(ContextLimit::Heap, cudaLimitMallocHeapSize)
SAME(ContextLimit::PersistingL2, cudaLimitPersistingL2CacheSize)
SAME(UpdateResult::NodeTypeChanged, cudaGraphExecUpdateErrorNodeTypeChanged)
SAME(UpdateResult::ParametersChanged, cudaGraphExecUpdateErrorParametersChanged)
