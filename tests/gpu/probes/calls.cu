// What the runtime and the driver answer, above all to calls that are wrong or unusual.
#include <cassert>
#include <thread>

#include "probe.cuh"

__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void __cluster_dims__(2) paired() {}
__global__ void with_shared(int* out) {
  __shared__ int cells[1000];
  cells[T] = T;
  __syncthreads();
  if (out != nullptr) *out = cells[5];
}
__device__ int variable[4];

template <class Element = char>
Element* allocate(size_t bytes = 1024) {
  Element* memory = nullptr;
  OK(cudaMalloc(&memory, bytes));
  return memory;
}

// Calls write their results here.
void* pointer;
int number;
unsigned flags;
size_t size, other_size;
float milliseconds;
char host[4096];

CASE(attributes) {
  OK(cuInit(0));
  for (int attribute = 0; attribute < 150; ++attribute) {
    const CUresult status = cuDeviceGetAttribute(&number, CUdevice_attribute(attribute), 0);
    answer("attribute " + std::to_string(attribute), status == 0 ? std::to_string(number) : "refused");
  }
  for (int limit = 0; limit < 8; ++limit) {
    const cudaError_t status = cudaDeviceGetLimit(&size, cudaLimit(limit));
    answer("limit " + std::to_string(limit),
           status == 0 ? std::to_string(size) : "error " + std::to_string(status));
  }
  ASK(cudaDeviceGetStreamPriorityRange(nullptr, &number), number);
  ASK(cudaGetDeviceFlags(&flags), flags);
  ASK(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
  ASK(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
  ASK(cudaDeviceSetLimit(cudaLimitStackSize, 1001), cudaDeviceGetLimit(&size, cudaLimitStackSize), size);
}

CASE(error_names) {
  for (int status = 0; status < 1000; ++status) {
    const char* name = nullptr;
    if (cuGetErrorName(CUresult(status), &name) == 0)
      answer("the driver's error " + std::to_string(status), name);
    name = cudaGetErrorName(cudaError_t(status));
    if (name[0] == 'c') answer("the runtime's error " + std::to_string(status), name);
  }
}

CASE(devices) {
  ASK(cudaSetDevice(1));
  ASK(cudaSetDevice(-1));
  ASK(cudaGetDevice(nullptr));
  ASK(cudaGetDeviceCount(nullptr));
  ASK(cudaDeviceGetAttribute(&number, cudaDeviceAttr(9999), 0));
  ASK(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 1));
  ASK(cudaSetDeviceFlags(3));
  ASK(cudaSetDeviceFlags(0x1000));
  ASK(cudaDeviceCanAccessPeer(&number, 0, 0));
  ASK(cudaDeviceEnablePeerAccess(0, 0));
  ASK(cudaDeviceDisablePeerAccess(0));
  ASK(cudaDeviceSetCacheConfig(cudaFuncCache(9)));
}

CASE(allocations) {
  char* memory = allocate();
  ASK(cudaMalloc(nullptr, 4));
  ASK(cudaMalloc(&pointer, 0));
  ASK(cudaMalloc(&pointer, 0), pointer == nullptr);
  ASK(cudaMalloc(&pointer, size_t{1} << 50));
  ASK(cudaMalloc(&pointer, SIZE_MAX));
  ASK(cudaMallocHost(&pointer, 0));
  ASK(cudaMallocManaged(&pointer, 0));
  ASK(cudaMallocManaged(&pointer, 4, 0));
  ASK(cudaHostAlloc(&pointer, 4, 0x100));
  ASK(cudaMallocPitch(&pointer, &size, 100, 3), size);
  ASK(cudaMallocPitch(&pointer, &size, 513, 1), size);
  ASK(cudaMallocPitch(&pointer, &size, 0, 3));
  ASK(cudaMallocAsync(&pointer, 0, nullptr));
  ASK(cudaFree(nullptr));
  ASK(cudaFreeHost(nullptr));
  ASK(cudaFreeAsync(nullptr, nullptr));
  ASK(cudaFree(host));
  ASK(cudaFree(memory + 16));
  ASK(cudaFreeHost(memory));
  ASK(cudaFreeHost(host));
  ASK(cudaFreeAsync(allocate(), nullptr));
  ASK(cudaMallocAsync(&pointer, 4, nullptr), cudaFree(pointer));
  ASK(cudaMallocHost(&pointer, 4), cudaFree(pointer));
  ASK(cudaMallocManaged(&pointer, 4), cudaFreeHost(pointer));
  ASK(cudaMallocManaged(&pointer, 4), cudaFreeAsync(pointer, nullptr));
  ASK(cudaMallocHost(&pointer, 4), cudaHostGetFlags(&flags, pointer), flags);
  ASK(cudaMallocHost(&pointer, 4), cudaHostRegister(pointer, 4, 0));
  ASK(cudaMallocHost(&pointer, 4), cudaHostUnregister(pointer));
  ASK(cudaGetSymbolAddress(&pointer, variable), cudaFree(pointer));
  ASK(cudaHostGetDevicePointer(&pointer, host, 0));
  ASK(cudaHostGetFlags(&flags, host));
  ASK(cudaHostUnregister(host));
  ASK(cudaHostRegister(host, 0, 0));
  ASK(cudaHostRegister(nullptr, 4, 0));
  ASK(cudaHostRegister(host, 100, 0));
  ASK(cudaHostRegister(host + 50, 100, 0));
  ASK(cudaHostRegister(host + 100, 100, 0));
  ASK(cudaHostUnregister(host + 4));
  ASK(cudaMemAdvise(memory, 4, cudaMemAdviseSetReadMostly, cudaMemLocation{cudaMemLocationTypeDevice}));
  ASK(cudaMemPrefetchAsync(memory, 4, cudaMemLocation{cudaMemLocationTypeDevice}, 0));
  cudaPointerAttributes facts;
  ASK(cudaPointerGetAttributes(&facts, nullptr));
  ASK(cudaPointerGetAttributes(&facts, &facts), facts.type * 100 + facts.device);
  ASK(cudaPointerGetAttributes(&facts, &facts), facts.hostPointer == nullptr);
  ASK(cudaPointerGetAttributes(&facts, memory + 4), facts.type * 100 + facts.device);
  ASK(cudaPointerGetAttributes(&facts, host), facts.type * 100 + facts.device);
}

CASE(copies) {
  char *memory = allocate(), *other = allocate();
  static char more[4096];
  ASK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault));
  ASK(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(memory, nullptr, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(memory, host, 4, cudaMemcpyKind(7)));
  ASK(cudaMemcpy(memory, host, 0, cudaMemcpyKind(7)));
  ASK(cudaMemcpy(memory, host, 1025, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(memory, host, 4, cudaMemcpyHostToHost));
  ASK(cudaMemcpy(memory, host, 4, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpy(memory, host, 4, cudaMemcpyDeviceToDevice));
  ASK(cudaMemcpy(host, memory, 4, cudaMemcpyHostToHost));
  ASK(cudaMemcpy(host, memory, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(host, memory, 4, cudaMemcpyDeviceToDevice));
  ASK(cudaMemcpy(other, memory, 4, cudaMemcpyHostToHost));
  ASK(cudaMemcpy(other, memory, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(other, memory, 4, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpy(more, host, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(more, host, 4, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpy(more, host, 4, cudaMemcpyDeviceToDevice));
  ASK(cudaMallocHost(&pointer, 64), cudaMemcpy(pointer, host, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy(host, pointer, 4, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpy(memory, pointer, 4, cudaMemcpyDeviceToDevice));
  ASK(cudaMemcpy(memory, pointer, 65, cudaMemcpyHostToDevice));
  ASK(cudaMemset(pointer, 0, 4));
  ASK(cudaMemcpy(memory, memory + 1, 4, cudaMemcpyDeviceToDevice));
  ASK(cudaMemcpy2D(memory, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 8, host, 16, 16, 1, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 0, host, 0, 16, 1, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 8, host, 16, 16, 0, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 0, host, 0, 16, 2, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 16, host, 8, 16, 1, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 1008, host, 16, 16, 2, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2D(memory, 1009, host, 16, 16, 2, cudaMemcpyHostToDevice));
  ASK(cudaMemset(nullptr, 0, 0));
  ASK(cudaMemset(nullptr, 0, 4));
  ASK(cudaMemset(host, 0, 4));
  ASK(cudaMemset(memory, 0, 1025));
  ASK(cudaMemset2D(memory, 8, 0, 16, 2));
  ASK(cudaMemset2D(memory, 8, 0, 16, 1));
  ASK(cudaMemcpyToSymbol(variable, host, 17));
  ASK(cudaMemcpyToSymbol(variable, host, 0, 17));
  ASK(cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpyToSymbol(variable, memory, 4));
  ASK(cudaMemcpyToSymbol(host, host, 4));
  ASK(cudaGetSymbolSize(&size, host));
  ASK(cudaMemcpyPeer(other, 0, memory, 0, 4));
  ASK(cudaMemcpyPeer(other, 1, memory, 0, 4));
}

template <class Kernel>
cudaError_t in_clusters(Kernel kernel, dim3 grid, dim3 cluster) {
  cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config = {grid, 1, 0, nullptr, &attribute, 1};
  return cudaLaunchKernelEx(&config, kernel);
}

#define LAUNCH(...) ASK(__VA_ARGS__, cudaGetLastError())

CASE(launches) {
  LAUNCH(nothing<<<0, 1>>>());
  LAUNCH(nothing<<<1, 0>>>());
  LAUNCH(nothing<<<1, 1025>>>());
  LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
  LAUNCH(nothing<<<1, dim3(33, 32)>>>());
  LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
  LAUNCH(nothing<<<1U << 31, 1>>>());
  LAUNCH(nothing<<<1, 1, 49153>>>());
  LAUNCH(bounded<<<1, 65>>>());
  LAUNCH(paired<<<3, 1>>>());
  LAUNCH(with_shared<<<1, 32, 49152 - 4000>>>(nullptr));
  LAUNCH(with_shared<<<1, 32, 49153 - 4000>>>(nullptr));
  ASK(cudaLaunchKernel(static_cast<void*>(nullptr), 1, 1, nullptr, 0, nullptr));
  ASK(cudaLaunchKernel(static_cast<void*>(host), 1, 1, nullptr, 0, nullptr));
  ASK(cudaLaunchCooperativeKernel(nothing, 264, 1024, nullptr));
  ASK(cudaLaunchCooperativeKernel(nothing, 265, 1024, nullptr));
  ASK(in_clusters(nothing, 3, 2));
  ASK(in_clusters(nothing, 3, 3));
  ASK(in_clusters(nothing, 2, 0));
  ASK(in_clusters(nothing, 16, 16));
  ASK(in_clusters(paired, 4, 4));
  ASK(cudaFuncSetAttribute(nothing, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
      in_clusters(nothing, 16, 16));
  ASK(in_clusters(nothing, 17, 17));
  ASK(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 3999));
  ASK(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 4000));
  ASK(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
  ASK(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  cudaFuncAttributes facts;
  ASK(cudaFuncGetAttributes(&facts, with_shared), facts.sharedSizeBytes);
  ASK(cudaFuncGetAttributes(&facts, bounded), facts.maxThreadsPerBlock);
  ASK(facts.maxDynamicSharedSizeBytes);
  ASK(facts.preferredShmemCarveout);
  ASK(facts.ptxVersion * 1000 + facts.binaryVersion);
  ASK(cudaFuncGetAttributes(&facts, static_cast<void*>(host)));
  for (const int threads : {0, 1, 33, 96, 700, 1024, 1025}) {
    std::string blocks;
    for (const int bytes : {0, 3000, 10000, 50000, 111712, 111713, 228448, 228449}) {
      const cudaError_t status =
          cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, with_shared, threads, bytes);
      blocks += status == 0 ? std::to_string(number) + " " : "refused ";
    }
    answer("resident blocks of " + std::to_string(threads), blocks);
  }
  ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, nothing, 32, 49153), number);
  ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, bounded, 128, 0), number);
  ASK(cudaOccupancyAvailableDynamicSMemPerBlock(&size, with_shared, 4, 128), size);
}

CASE(clusters) {
  const auto ask = [](const std::string& name, auto kernel, unsigned size, int threads, size_t shared) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {size, 1, 1};
    const cudaLaunchConfig_t config = {size * 16, threads, shared, nullptr, &attribute, 1};
    const std::string shape =
        name + " in clusters of " + std::to_string(size) + " by " + std::to_string(threads);
    cudaError_t status = cudaOccupancyMaxActiveClusters(&number, kernel, &config);
    answer("resident: " + shape, status == 0 ? number : -status);
    status = cudaOccupancyMaxPotentialClusterSize(&number, kernel, &config);
    answer("largest: " + shape, status == 0 ? number : -status);
  };
  for (const unsigned size : {1, 2, 4, 8, 16}) {
    for (const int threads : {32, 512}) ask("nothing", nothing, size, threads, 0);
  }
  ask("paired", paired, 2, 32, 0);
  OK(cudaFuncSetAttribute(nothing, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  ask("allowed", nothing, 16, 32, 0);
}

CASE(streams_and_events) {
  cudaStream_t stream = new_stream();
  cudaEvent_t fresh = new_event(), timed = new_event(), untimed = new_event(cudaEventDisableTiming), event;
  ASK(cudaStreamCreateWithFlags(&stream, 4));
  ASK(cudaStreamCreateWithPriority(&stream, 0, -100), cudaStreamGetPriority(stream, &number), number);
  ASK(cudaStreamCreateWithPriority(&stream, 0, 100), cudaStreamGetPriority(stream, &number), number);
  ASK(cudaStreamDestroy(nullptr));
  ASK(cudaStreamDestroy(cudaStreamLegacy));
  ASK(cudaStreamDestroy(cudaStreamPerThread));
  ASK(cudaStreamGetFlags(cudaStreamPerThread, &flags), flags);
  ASK(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  ASK(cudaEventCreateWithFlags(&event, 64));
  ASK(cudaEventQuery(fresh));
  ASK(cudaEventSynchronize(fresh));
  ASK(cudaStreamWaitEvent(stream, fresh));
  ASK(cudaStreamWaitEvent(stream, fresh, 1));
  ASK(cudaStreamWaitEvent(stream, fresh, 8));
  ASK(cudaStreamWaitEvent(stream, nullptr));
  ASK(cudaEventRecord(nullptr));
  ASK(cudaEventDestroy(nullptr));
  ASK(cudaEventRecordWithFlags(timed, stream, 1));
  ASK(cudaEventRecord(timed), cudaEventRecord(untimed), cudaDeviceSynchronize());
  ASK(cudaEventElapsedTime(&milliseconds, timed, fresh));
  ASK(cudaEventElapsedTime(&milliseconds, timed, untimed));
  ASK(cudaEventElapsedTime(nullptr, timed, timed));
  ASK(cudaLaunchHostFunc(stream, nullptr, nullptr));
  ASK(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 1));
}

// Gives the status of the call, and then that of the end of the capture.
template <class Call>
int while_capturing(Call call, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, mode));
  const int status = call(stream);
  return status * 1000 + cudaStreamEndCapture(stream, &graph);
}

#define CAPTURE(...)                                                                                     \
  answer("in a capture, " #__VA_ARGS__, while_capturing([&](cudaStream_t s) { return (__VA_ARGS__); })); \
  answer("in a relaxed capture, " #__VA_ARGS__,                                                          \
         while_capturing([&](cudaStream_t s) { return (__VA_ARGS__); }, cudaStreamCaptureModeRelaxed))

CASE(captures) {
  char* memory = allocate();
  cudaStream_t other = new_stream(cudaStreamNonBlocking), made = nullptr;
  cudaEvent_t event = new_event(), outside = new_event();
  cudaStreamCaptureStatus status;
  cudaGraph_t graph = nullptr;
  nothing<<<1, 1>>>();
  OK(cudaEventRecord(outside));
  OK(cudaDeviceSynchronize());
  ASK(cudaStreamEndCapture(other, &graph));
  ASK(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  CAPTURE(cudaMalloc(&pointer, 4));
  CAPTURE(cudaMallocHost(&pointer, 4));
  CAPTURE(cudaFree(nullptr));
  CAPTURE(cudaDeviceSynchronize());
  CAPTURE(cudaStreamSynchronize(s));
  CAPTURE(cudaStreamQuery(s));
  CAPTURE(cudaStreamSynchronize(other));
  CAPTURE(cudaStreamQuery(other));
  CAPTURE(cudaEventQuery(outside));
  CAPTURE(cudaEventSynchronize(outside));
  CAPTURE(cudaMemcpy(memory, host, 4, cudaMemcpyDefault));
  CAPTURE(cudaMemset(memory, 0, 4));
  CAPTURE(cudaMemcpyAsync(memory, host, 4, cudaMemcpyDefault, s));
  CAPTURE(cudaMemcpyAsync(memory, host, 2000, cudaMemcpyDefault, s));
  CAPTURE(cudaMemsetAsync(memory, 0, 4, other));
  CAPTURE(cudaStreamIsCapturing(nullptr, &status));
  CAPTURE(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  CAPTURE(cudaStreamWaitEvent(s, outside));
  CAPTURE(cudaStreamAddCallback(s, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
  CAPTURE(cudaEventRecord(event, s), cudaEventQuery(event));
  CAPTURE(cudaEventRecord(event, s), cudaEventSynchronize(event));
  CAPTURE(cudaEventRecord(event, s), cudaStreamWaitEvent(other, event));
  CAPTURE(cudaEventRecord(event, s), cudaStreamWaitEvent(other, event), cudaMemsetAsync(memory, 0, 4, other));
  CAPTURE(cudaEventRecord(event, s), cudaStreamWaitEvent(other, event), cudaStreamEndCapture(other, &graph));
  CAPTURE(cudaLaunchKernel(nothing, 0, 1, nullptr, 0, s));
  CAPTURE(cudaFreeAsync(memory, s));
  CAPTURE(cudaFreeHost(nullptr));
  CAPTURE(cudaMalloc(&pointer, 0));
  CAPTURE(cudaEventElapsedTime(&milliseconds, outside, outside));
  CAPTURE(cudaStreamCreate(&made));
  CAPTURE(cudaStreamDestroy(new_stream()));
  CAPTURE(cudaEventDestroy(new_event()));
  CAPTURE(cudaMemGetInfo(&size, &other_size));
  CAPTURE(cudaMallocAsync(&pointer, 4, other));
  CAPTURE(cudaMemcpyAsync(host, memory, 4, cudaMemcpyDefault, other));
  CAPTURE(cudaMemcpyAsync(memory, host, 0, cudaMemcpyDefault, s));
  CAPTURE(cudaMemsetAsync(memory, 0, 2000, s));
  CAPTURE(cudaLaunchKernel(nothing, 1, 1, nullptr, 50000, s));
  CAPTURE(cudaLaunchKernel(nothing, 0, 1, nullptr, 0, other));
  CAPTURE(cudaLaunchKernel(bounded, 1, 1, nullptr, 0, s));
  ASK(cudaEventSynchronize(event));
  ASK(cudaEventElapsedTime(&milliseconds, outside, event));
  ASK(cudaEventQuery(event));
  ASK(cudaStreamWaitEvent(other, event));
}

CASE(graphs) {
  cudaGraph_t graph = nullptr, other = nullptr;
  cudaGraphNode_t first, second, foreign, node;
  cudaGraphExec_t exec = nullptr;
  ASK(cudaGraphCreate(&graph, 1));
  ASK(cudaGraphCreate(&graph, 0), cudaGraphCreate(&other, 0), cudaGraphInstantiate(&exec, graph),
      cudaGraphLaunch(exec, nullptr));
  OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
  OK(cudaGraphAddEmptyNode(&second, graph, &first, 1));
  OK(cudaGraphAddEmptyNode(&foreign, other, nullptr, 0));
  cudaGraphExecUpdateResultInfo update;
  ASK(cudaGraphExecUpdate(exec, graph, &update) * 100 + update.result);
  ASK(cudaGraphAddEmptyNode(&node, graph, &foreign, 1));
  ASK(cudaGraphAddEmptyNode(&node, graph, nullptr, 1));
  ASK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  ASK(cudaGraphAddDependencies(graph, &first, &first, nullptr, 1));
  ASK(cudaGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
  ASK(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
  ASK(cudaGraphInstantiate(&exec, graph));
  ASK(cudaGraphInstantiate(&exec, other, 64));
  cudaKernelNodeParams launch = {reinterpret_cast<void*>(nothing), 1, 2000};
  ASK(cudaGraphKernelNodeGetParams(first, &launch));
  ASK(cudaGraphAddKernelNode(&node, other, nullptr, 0, &launch));
  ASK(cudaGraphAddMemcpyNode1D(&node, other, nullptr, 0, allocate(), host, 2000, cudaMemcpyDefault));
  ASK(cudaGraphAddMemcpyNode1D(&node, other, nullptr, 0, allocate(), host, 0, cudaMemcpyDefault));
  ASK(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, allocate()));
  ASK(cudaGraphLaunch(nullptr, nullptr));
  ASK(cudaGraphDestroy(nullptr));
  ASK(cudaGraphExecDestroy(nullptr));
}

CASE(arrays) {
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>(),
                              three = {32, 32, 32, 0, cudaChannelFormatKindFloat};
  cudaResourceDesc resource = {};
  cudaArray_t& array = resource.res.array.array;
  cudaTextureDesc settings = {};
  unsigned long long object = 0;
  ASK(cudaMallocArray(&array, &three, 4, 4));
  ASK(cudaMallocArray(&array, &floats, 0, 4));
  ASK(cudaMallocArray(&array, &floats, 1 << 20, 4));
  ASK(cudaMalloc3DArray(&array, &floats, {4, 0, 4}));
  ASK(cudaMalloc3DArray(&array, &floats, {4, 5, 6}, cudaArrayCubemap));
  ASK(cudaMalloc3DArray(&array, &floats, {4, 4, 4}, cudaArrayTextureGather));
  ASK(cudaFreeArray(nullptr));
  ASK(cudaDestroyTextureObject(0));
  ASK(cudaDestroySurfaceObject(0));
  OK(cudaMallocArray(&array, &floats, 4, 4));
  ASK(cudaCreateSurfaceObject(&object, &resource));
  ASK(cudaMemcpy2DToArray(array, 0, 0, host, 32, 20, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2DToArray(array, 2, 0, host, 32, 8, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2DToArray(array, 0, 0, host, 32, 6, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2DToArray(array, 0, 0, host, 8, 16, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 4, cudaMemcpyDeviceToHost));
  resource.resType = cudaResourceTypeLinear;
  ASK(resource.res.linear = {allocate() + 4, floats, 16},
      cudaCreateTextureObject(&object, &resource, &settings, nullptr));
  ASK(resource.res.linear = {allocate() + 32, floats, 16},
      cudaCreateTextureObject(&object, &resource, &settings, nullptr));
  ASK(resource.res.linear = {allocate(), floats, 2048},
      cudaCreateTextureObject(&object, &resource, &settings, nullptr));
  ASK(resource.res.linear = {allocate(), floats, 0},
      cudaCreateTextureObject(&object, &resource, &settings, nullptr));
  resource.resType = cudaResourceTypePitch2D;
  ASK(resource.res.pitch2D = {allocate(), floats, 4, 4, 16},
      cudaCreateTextureObject(&object, &resource, &settings, nullptr));
}

const char* const kModule =
    ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(.param .u32 a) { ret; }"
    ".visible .entry padded(.param .u64 a, .param .u32 b) { ret; }";

// ASK would call the runtime, which makes a context.
#define DRIVER(...) answer(#__VA_ARGS__, static_cast<long long>((__VA_ARGS__)))

CASE(the_driver) {
  CUcontext context = nullptr, other = nullptr;
  CUdeviceptr memory = 0, base = 0;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  DRIVER(cuDeviceGetCount(&number));
  DRIVER(cuCtxGetCurrent(&context));
  DRIVER(cuDriverGetVersion(&number));
  DRIVER(cuInit(1));
  DRIVER(cuInit(0));
  DRIVER(cuDeviceGet(&number, 1));
  DRIVER(cuMemAlloc(&memory, 4));
  DRIVER(cuCtxSynchronize());
  DRIVER(cuCtxPopCurrent(&context));
  DRIVER(cuCtxPushCurrent(nullptr));
  DRIVER(cuCtxDestroy(nullptr));
  DRIVER(cuStreamSynchronize(nullptr));
  DRIVER(cuDevicePrimaryCtxRelease(0));
  DRIVER(cuModuleLoadData(&module, kModule));
  DRIVER(cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context));
  DRIVER(cuCtxDestroy(context));
  DRIVER(cuMemAlloc(&memory, 0));
  DRIVER(cuMemAllocManaged(&memory, 0, 1));
  DRIVER(cuMemAllocHost(&pointer, 0));
  DRIVER(cuMemAllocPitch(&memory, &size, 100, 2, 3));
  DRIVER(cuMemFree(0));
  DRIVER(cuMemAlloc(&memory, 100), cuMemGetAddressRange(&base, &size, memory + 4), size);
  DRIVER(cuMemGetAddressRange(&base, &size, 16));
  DRIVER(cuMemsetD32(memory + 2, 0, 1));
  DRIVER(cuMemcpyHtoD(memory, host, 101));
  DRIVER(cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(host)));
  DRIVER(cuPointerGetAttribute(&pointer, CU_POINTER_ATTRIBUTE_HOST_POINTER, memory));
  DRIVER(cuModuleLoad(&module, "no such file"));
  DRIVER(cuModuleLoadData(&module, nullptr));
  DRIVER(cuModuleLoadData(&module, ""));
  DRIVER(cuModuleLoadData(&module, "no code at all"));
  DRIVER(cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { add; }"));
  DRIVER(cuModuleLoadData(&module, ".version 99.0\n.target sm_80\n.address_size 64\n"));
  DRIVER(cuModuleLoadData(&module, ".version 8.7\n.target sm_100\n.address_size 64\n.entry k() { ret; }"));
  DRIVER(cuModuleLoadData(
      &module, ".version 8.0\n.target sm_80\n.address_size 64\n.extern .func f();\n.entry k() { call f; }"));
  OK(cuModuleLoadData(&module, kModule));
  DRIVER(cuModuleGetFunction(&function, module, "other"));
  DRIVER(cuModuleGetGlobal(&base, &size, module, "other"));
  OK(cuModuleGetFunction(&function, module, "k"));
  void *arguments[] = {&number}, *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, host,
                                             CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  DRIVER(cuFuncGetParamInfo(function, 1, &size, &other_size));
  DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  DRIVER(cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  DRIVER(cuLaunchKernel(function, 1, 1, 1, 1025, 1, 1, 0, nullptr, arguments, nullptr));
  DRIVER(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  DRIVER(size = 4, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, extra));
  DRIVER(size = 2, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  DRIVER(size = 8, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  CUfunction padded = nullptr;
  OK(cuModuleGetFunction(&padded, module, "padded"));
  for (const size_t bytes : {12, 13, 16, 24}) {
    size = bytes;
    answer("12 bytes of arguments, given as " + std::to_string(bytes),
           cuLaunchKernel(padded, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  }
  DRIVER(cuCtxCreate(&other, nullptr, 0, 0),
         cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  DRIVER(cuMemsetD8(memory, 0, 4));
  DRIVER(cuCtxSynchronize(), cuMemFree(memory));
  DRIVER(cuCtxDestroy(other), cuCtxGetCurrent(&other), other == context);
  DRIVER(cuDevicePrimaryCtxReset(0), cuMemAlloc(&memory, 4));
  DRIVER(cuDevicePrimaryCtxGetState(0, &flags, &number), number);
  DRIVER(cuCtxSetCurrent(context) * 1000 + cuMemAlloc(&memory, 4));
  DRIVER(cuDevicePrimaryCtxRetain(&other, 0), cuMemAlloc(&memory, 4));
  DRIVER(cuDevicePrimaryCtxRelease(0) * 1000 + cuMemAlloc(&memory, 4));
  DRIVER(cuDevicePrimaryCtxRelease(0) * 1000 + cuMemAlloc(&memory, 8));
  DRIVER(cudaFree(nullptr) * 1000 + cuMemAlloc(&memory, 4));
  DRIVER(cudaDeviceReset() * 1000 + cuMemAlloc(&memory, 4));
  DRIVER(cudaMalloc(&pointer, 4) * 1000 + cuMemAlloc(&memory, 4));
}

__global__ void misbehave(int way, int* memory) {
  __shared__ int cells[4];
  int own[4] = {};
  volatile int* places[] = {nullptr, memory + (1LL << 36),
                            reinterpret_cast<int*>(reinterpret_cast<char*>(memory) + 1), cells + (1 << 17),
                            own + (1 << 17)};
  if (way < 5) *places[way] = 1;
  for (int i = 0; way == 8 && i < 100; ++i) __nanosleep(500000);
  if (way == 5 || way == 8) __trap();
  assert(way != 6);
}

// A fault spoils the process, so each of these is a case of its own.
void try_fault(const char* name, int way) {
  misbehave<<<1, 1>>>(way, allocate<int>());
  answer(name, cudaDeviceSynchronize());
}

CASE(null_pointer) {
  cudaStream_t stream = new_stream();
  cudaEvent_t event = new_event();
  char* memory = allocate();
  try_fault("a store to null", 0);
#define AFTERWARDS(call) answer("after a fault, " #call, call)
  AFTERWARDS(cudaGetLastError());
  AFTERWARDS((cudaGetLastError(), cudaPeekAtLastError()));
  AFTERWARDS(cudaGetDevice(&number));
  AFTERWARDS(cudaSetDevice(0));
  AFTERWARDS(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
  AFTERWARDS(cudaMalloc(&pointer, 4));
  AFTERWARDS(cudaMemGetInfo(&size, &other_size));
  AFTERWARDS(cudaFree(memory));
  AFTERWARDS(cudaStreamQuery(stream));
  AFTERWARDS(cudaStreamDestroy(stream));
  AFTERWARDS(cudaEventDestroy(event));
  AFTERWARDS(cudaDeviceReset());
  AFTERWARDS((cudaDeviceReset(), cudaMalloc(&pointer, 4)));
}
CASE(host_functions_after_a_fault) {
  static int has_run = 0, seen = -1;
  misbehave<<<1, 1>>>(8, nullptr);
  cudaLaunchHostFunc(nullptr, [](void*) { has_run = 1; }, nullptr);
  cudaStreamAddCallback(nullptr, [](cudaStream_t, cudaError_t status, void*) { seen = status; }, nullptr, 0);
  cudaDeviceSynchronize();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  answer("a host function runs after a fault", has_run);
  answer("a callback is told of a fault", seen);
}
CASE(wild_pointer) {
  try_fault("a store far past a buffer", 1);
}
CASE(misaligned) {
  try_fault("a misaligned store", 2);
}
CASE(past_shared_memory) {
  try_fault("a store far past shared memory", 3);
}
CASE(past_local_memory) {
  try_fault("a store far past local memory", 4);
}
CASE(trap) {
  try_fault("a trap", 5);
}
CASE(assertion) {
  try_fault("a failed assertion", 6);
}

__global__ void print() {
  int counts[6];
  counts[0] = printf("integers\t%d|%5u|%-5x|%#o|%+lld|%hd|%c|%%|%05d|%.3d|% d\n", -1, 2U, 255, 8, 1LL << 40,
                     70000, 'a', -4, 5, 6);
  counts[1] = printf("floats\t%f|%e|%g|%a|%10.2f|%G|%f|%f\n", 0.1f, 1e300, 1e-5, 1.5, -2.005, 1e20, INFINITY,
                     __longlong_as_double(-1));
  counts[2] = printf("texts\t%s|%.2s|%5s|%s|%p|%p\n", "abc", "abc", "a", static_cast<char*>(nullptr), nullptr,
                     reinterpret_cast<void*>(255));
  counts[3] = printf("no arguments\t100%%\n");
  counts[4] = printf("stars\t%*d|\n", 4, 7);
  counts[5] = printf("sizes\t%lu|%ld|%hu\n", size_t{5}, -5L, -1);
  printf("what printf returns\t%d %d %d %d %d %d\n", counts[0], counts[1], counts[2], counts[3], counts[4],
         counts[5]);
}

CASE(printing) {
  print<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
}
