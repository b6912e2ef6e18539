// Correct programs, each of which expects what the manual of CUDA's runtime says. None may give a finding.
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <vector>

#include "cases.cuh"

__global__ void store(int* where, int value) {
  *where = value;
}

__global__ void append_digit(int* number, int digit) {
  *number = *number * 10 + digit;
}

__global__ void await(volatile int* flag) {
  while (*flag == 0) {
  }
}

int* pinned() {
  int* cell = nullptr;
  OK(cudaMallocHost(&cell, sizeof(int)));
  *cell = 0;
  return cell;
}

int* on_device(size_t count = 1) {
  int* cells = nullptr;
  OK(cudaMalloc(&cells, count * sizeof(int)));
  OK(cudaMemset(cells, 0, count * sizeof(int)));
  OK(cudaDeviceSynchronize());
  return cells;
}

int read(const int* cell) {
  int value = -1;
  OK(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDefault));
  return value;
}

// Holds a stream up until it is opened.
struct Gate {
  explicit Gate(cudaStream_t stream) { await<<<1, 1, 0, stream>>>(flag); }
  void open() const { *static_cast<volatile int*>(flag) = 1; }

  int* flag = pinned();
};

// Long enough for work that is wrongly free to run to have done so.
void expect_held_up(cudaStream_t stream) {
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  EQUAL(cudaStreamQuery(stream), cudaErrorNotReady);
}

CASE(the_legacy_stream_orders_blocking_streams_alone) {
  int *number = on_device(), *other = pinned();
  const cudaStream_t first = new_stream(), second = new_stream(), free = new_stream(cudaStreamNonBlocking);
  const Gate gate(first);
  append_digit<<<1, 1, 0, first>>>(number, 1);
  append_digit<<<1, 1, 0, cudaStreamLegacy>>>(number, 2);
  append_digit<<<1, 1, 0, second>>>(number, 3);
  store<<<1, 1, 0, free>>>(other, 7);
  OK(cudaStreamSynchronize(free));
  EQUAL(*other, 7);
  expect_held_up(second);
  gate.open();
  OK(cudaStreamSynchronize(second));
  EQUAL(read(number), 123);
}

CASE(the_null_stream_is_the_threads_own_only_if_built_so) {
  const Gate gate(new_stream());
  store<<<1, 1>>>(pinned(), 1);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  OK(cudaStreamSynchronize(nullptr));
#else
  expect_held_up(nullptr);
#endif
  gate.open();
  OK(cudaDeviceSynchronize());
}

CASE(each_thread_has_its_own_default_stream) {
  const Gate gate(cudaStreamPerThread);
  std::thread([&] {
    store<<<1, 1, 0, cudaStreamPerThread>>>(gate.flag, 1);
    OK(cudaStreamSynchronize(cudaStreamPerThread));
  }).join();
  OK(cudaStreamSynchronize(cudaStreamPerThread));
}

CASE(a_wait_is_for_the_record_that_came_before_it) {
  const cudaStream_t slow = new_stream(), waiting = new_stream(), idle = new_stream();
  const cudaEvent_t event = new_event(), untimed = new_event(cudaEventDisableTiming);
  float time = 0;
  OK(cudaEventQuery(event));
  EQUAL(cudaEventElapsedTime(&time, event, event), cudaErrorInvalidResourceHandle);
  const Gate gate(slow);
  OK(cudaEventRecord(event, slow));
  EQUAL(cudaEventElapsedTime(&time, event, event), cudaErrorNotReady);
  OK(cudaStreamWaitEvent(waiting, event));
  OK(cudaEventRecord(event, idle));
  OK(cudaEventSynchronize(event));
  expect_held_up(waiting);
  gate.open();
  OK(cudaEventRecord(untimed, waiting));
  OK(cudaEventSynchronize(untimed));
  EQUAL(cudaEventElapsedTime(&time, event, untimed), cudaErrorInvalidResourceHandle);
}

CASE(pageable_memory_may_be_reused_when_a_copy_returns) {
  int* cell = on_device();
  const cudaStream_t stream = new_stream();
  const Gate gate(stream);
  int value = 5;
  OK(cudaMemcpyAsync(cell, &value, sizeof value, cudaMemcpyHostToDevice, stream));
  value = 6;
  gate.open();
  OK(cudaMemcpyAsync(&value, cell, sizeof value, cudaMemcpyDeviceToHost, stream));
  EQUAL(value, 5);
}

CASE(pinned_memory_is_read_only_when_the_copy_runs) {
  int *cell = on_device(), *source = pinned();
  const cudaStream_t stream = new_stream();
  const Gate gate(stream);
  OK(cudaMemcpyAsync(cell, source, sizeof(int), cudaMemcpyHostToDevice, stream));
  *source = 6;
  gate.open();
  OK(cudaStreamSynchronize(stream));
  EQUAL(read(cell), 6);
}

CASE(stale_handles_are_errors) {
  const cudaStream_t stream = new_stream();
  const cudaEvent_t event = new_event();
  int* cell = pinned();
  const Gate gate(stream);
  store<<<1, 1, 0, stream>>>(cell, 4);
  OK(cudaStreamDestroy(stream));
  OK(cudaEventDestroy(event));
  EQUAL(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
  EQUAL(cudaEventRecord(event), cudaErrorInvalidResourceHandle);
  gate.open();
  OK(cudaDeviceSynchronize());
  EQUAL(*cell, 4);
}

CASE(the_last_error_belongs_to_its_thread) {
  EQUAL(cudaSetDevice(3), cudaErrorInvalidDevice);
  std::thread([] { OK(cudaGetLastError()); }).join();
  EQUAL(cudaGetLastError(), cudaErrorInvalidDevice);
  OK(cudaGetLastError());
}

__device__ int counter = 40;
__managed__ int shared_counter = 1;

__global__ void count() {
  ++counter;
  ++shared_counter;
}

CASE(symbols_are_copied_and_a_managed_one_is_a_symbol_too) {
  int value = 0;
  count<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  EQUAL(value, 41);
  OK(cudaMemcpyFromSymbol(&value, shared_counter, sizeof value));
  EQUAL(value, 2);
  EQUAL(cudaMemcpyToSymbol(value, &value, sizeof value), cudaErrorInvalidSymbol);
  EQUAL(cudaMemcpyToSymbol(counter, &value, sizeof value, 0, cudaMemcpyDeviceToHost),
        cudaErrorInvalidMemcpyDirection);
}

CASE(a_reset_frees_memory_and_streams) {
  size_t before = 0, during = 0, after = 0, total = 0;
  OK(cudaMemGetInfo(&before, &total));
  on_device(1 << 20);
  const cudaStream_t stream = new_stream();
  OK(cudaMemGetInfo(&during, &total));
  OK(cudaDeviceReset());
  OK(cudaMemGetInfo(&after, &total));
  TRUE(during + (4 << 20) <= before && after == before);
  EQUAL(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
}

CASE(registered_ranges_may_not_overlap) {
  std::vector<int> numbers(2048);
  OK(cudaHostRegister(numbers.data(), 4096, 0));
  EQUAL(cudaHostRegister(numbers.data() + 1000, 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
  EQUAL(cudaHostUnregister(numbers.data() + 1), cudaErrorInvalidValue);
  OK(cudaHostUnregister(numbers.data()));
}

CASE(a_pool_counts_what_is_in_use) {
  cudaMemPool_t pool = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  const auto usage = [&](cudaMemPoolAttr attribute) {
    unsigned long long bytes = 0;
    OK(cudaMemPoolGetAttribute(pool, attribute, &bytes));
    return bytes;
  };
  const cudaStream_t stream = new_stream();
  int* cells = nullptr;
  OK(cudaMallocAsync(&cells, 4096, stream));
  const Gate gate(stream);
  store<<<1, 1, 0, stream>>>(cells + 1023, 1);
  EQUAL(usage(cudaMemPoolAttrUsedMemCurrent), 4096);
  OK(cudaFreeAsync(cells, stream));
  gate.open();
  OK(cudaStreamSynchronize(stream));
  EQUAL(usage(cudaMemPoolAttrUsedMemCurrent), 0);
  EQUAL(usage(cudaMemPoolAttrUsedMemHigh), 4096);
}

__global__ void use_shared(int* result, int index) {
  extern __shared__ int words[];
  words[index] = 9;
  *result = *static_cast<volatile int*>(&words[index]);
}

// An A100 has 164 KiB of shared memory for each multiprocessor, and sets 1 KiB aside for each block.
CASE(occupancy_and_shared_memory_are_those_of_an_a100) {
  cudaDeviceProp device;
  OK(cudaGetDeviceProperties(&device, 0));
  TRUE(device.major == 8 && device.minor == 0 && device.multiProcessorCount == 108 && device.warpSize == 32);
  TRUE(device.sharedMemPerBlockOptin == 163 << 10 && device.maxGridSize[1] == 65535 && device.managedMemory);
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_shared, 256, 0));
  EQUAL(blocks, 8);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_shared, 256, 41 << 10));
  EQUAL(blocks, 3);
  EQUAL(cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 164 << 10),
        cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10));
  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, use_shared));
  TRUE(attributes.maxDynamicSharedSizeBytes == 100 << 10 && attributes.maxThreadsPerBlock == 1024);
  int* result = on_device();
  use_shared<<<1, 1, 100 << 10>>>(result, (25 << 10) - 1);
  EQUAL(read(result), 9);
}

__global__ void take_from_heap(int* has_room, size_t size) {
  *has_room = malloc(size) != nullptr;
}

CASE(the_heap_is_as_large_as_it_is_set) {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 200 << 20));
  int* has_room = on_device();
  take_from_heap<<<1, 1>>>(has_room, 130 << 20);
  EQUAL(read(has_room), 1);
}

CASE(a_host_function_may_not_call_cuda) {
  static cudaError_t status = cudaSuccess;
  OK(cudaLaunchHostFunc(nullptr, [](void*) { status = cudaDeviceSynchronize(); }, nullptr));
  OK(cudaDeviceSynchronize());
  EQUAL(status, cudaErrorNotPermitted);
}

CASE(a_forked_child_cannot_use_its_parents_device) {
  int* cell = on_device();
  const pid_t child = fork();
  if (child == 0) std::exit(cudaMemset(cell, 0, 4) == cudaErrorInitializationError ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EQUAL(status, 0);
}

CASE(memory_and_events_are_shared_with_another_process) {
  struct {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
  } handles;
  int ends[2];
  OK(pipe(ends));
  const pid_t child = fork();
  if (child == 0) {
    int* cell = nullptr;
    cudaEvent_t event = nullptr;
    EQUAL(read(ends[0], &handles, sizeof handles), sizeof handles);
    OK(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&cell), handles.memory, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenEventHandle(&event, handles.event));
    OK(cudaStreamWaitEvent(nullptr, event));
    append_digit<<<1, 1>>>(cell, 3);
    OK(cudaIpcCloseMemHandle(cell));
    std::exit(0);
  }
  int* cell = on_device();
  const cudaEvent_t event = new_event(cudaEventInterprocess | cudaEventDisableTiming);
  append_digit<<<1, 1>>>(cell, 1);
  OK(cudaIpcGetMemHandle(&handles.memory, cell));
  OK(cudaIpcGetEventHandle(&handles.event, event));
  const Gate gate(nullptr);
  append_digit<<<1, 1>>>(cell, 2);
  OK(cudaEventRecord(event));
  EQUAL(write(ends[1], &handles, sizeof handles), sizeof handles);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  gate.open();
  int status = -1;
  waitpid(child, &status, 0);
  EQUAL(status, 0);
  EQUAL(read(cell), 123);
}

template <class Work>
cudaGraph_t captured(const Work& work) {
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work(stream);
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiated(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t exec = nullptr;
  OK(cudaGraphInstantiateWithFlags(&exec, graph, flags));
  return exec;
}

CASE(capture_refuses_what_a_graph_cannot_hold) {
  const cudaStream_t stream = new_stream(), side = new_stream();
  const cudaEvent_t event = new_event();
  int* cell = on_device();
  cudaGraph_t graph = nullptr;
  EQUAL(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal),
        cudaErrorStreamCaptureUnsupported);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EQUAL(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  EQUAL(cudaMemsetAsync(cell, 0, 4, stream), cudaErrorStreamCaptureInvalidated);
  EQUAL(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EQUAL(cudaMemsetAsync(cell, 0, 4, cudaStreamLegacy), cudaErrorStreamCaptureImplicit);
  EQUAL(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  int* more = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EQUAL(cudaMalloc(&more, 4), cudaErrorStreamCaptureUnsupported);
  EQUAL(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  OK(cudaMalloc(&more, 4));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  store<<<1, 1, 0, side>>>(cell, 1);
  EQUAL(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureUnjoined);
  TRUE(graph == nullptr);
  EQUAL(read(cell), 0);
}

CASE(an_instantiated_graph_is_a_copy_that_can_be_updated) {
  int* number = on_device();
  const auto appending = [&](int digit, int count) {
    return captured([&](cudaStream_t stream) {
      for (int i = 0; i < count; ++i) append_digit<<<1, 1, 0, stream>>>(number, digit + i);
    });
  };
  const cudaGraph_t graph = appending(1, 2);
  const cudaGraphExec_t exec = instantiated(graph);
  cudaGraphNode_t first = nullptr;
  size_t count = 1;
  OK(cudaGraphGetRootNodes(graph, &first, &count));
  cudaKernelNodeParams parameters;
  OK(cudaGraphKernelNodeGetParams(first, &parameters));
  TRUE(parameters.func == append_digit && *static_cast<int*>(parameters.kernelParams[1]) == 1);

  // This launch is still queued when the graph changes.
  const Gate gate(nullptr);
  OK(cudaGraphLaunch(exec, nullptr));
  cudaGraphExecUpdateResultInfo info;
  EQUAL(cudaGraphExecUpdate(exec, appending(3, 3), &info), cudaErrorGraphExecUpdateFailure);
  EQUAL(info.result, cudaGraphExecUpdateErrorTopologyChanged);
  OK(cudaGraphExecUpdate(exec, appending(3, 2), &info));
  OK(cudaGraphLaunch(exec, nullptr));
  OK(cudaGraphNodeSetEnabled(exec, first, 0));
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(exec, nullptr));
  OK(cudaGraphExecDestroy(exec));
  gate.open();
  EQUAL(read(number), 12344);
}

CASE(a_child_graph_is_cloned_and_a_cycle_is_refused) {
  int* number = on_device();
  const cudaGraph_t child =
      captured([&](cudaStream_t stream) { append_digit<<<1, 1, 0, stream>>>(number, 7); });
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t nodes[2];
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddChildGraphNode(&nodes[0], graph, nullptr, 0, child));
  OK(cudaGraphAddChildGraphNode(&nodes[1], graph, nodes, 1, child));
  OK(cudaGraphDestroy(child));
  OK(cudaGraphLaunch(instantiated(graph), nullptr));
  EQUAL(read(number), 77);
#if CUDART_VERSION >= 13000
  OK(cudaGraphAddDependencies(graph, &nodes[1], &nodes[0], nullptr, 1));
#else
  OK(cudaGraphAddDependencies(graph, &nodes[1], &nodes[0], 1));
#endif
  cudaGraphExec_t exec = nullptr;
  EQUAL(cudaGraphInstantiate(&exec, graph, 0), cudaErrorInvalidValue);
}

CASE(a_graph_allocates_at_one_address_in_each_launch) {
  int *kept = nullptr, *number = on_device();
  const cudaGraph_t graph = captured([&](cudaStream_t stream) {
    int* scratch = nullptr;
    OK(cudaMallocAsync(&scratch, 4, stream));
    OK(cudaMallocAsync(&kept, 4, stream));
    store<<<1, 1, 0, stream>>>(scratch, 8);
    OK(cudaMemcpyAsync(kept, scratch, 4, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(scratch, stream));
    append_digit<<<1, 1, 0, stream>>>(number, 1);
  });
  const cudaGraphExec_t exec = instantiated(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(exec, nullptr));
  EQUAL(read(kept), 8);
  EQUAL(read(number), 111);
  OK(cudaFree(kept));
}

__global__ void append_until(int* number, int least, cudaGraphConditionalHandle goes_on) {
  *number = *number * 10 + 1;
  cudaGraphSetConditional(goes_on, *number < least);
}

CASE(conditional_nodes_loop_and_choose) {
  int* number = on_device();
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  OK(cudaGraphCreate(&graph, 0));
  std::vector<cudaGraphNode_t> last;
  const auto add = [&](cudaGraphConditionalNodeType type, unsigned value, unsigned bodies, auto fill) {
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    OK(cudaGraphConditionalHandleCreate(&parameters.conditional.handle, graph, value,
                                        cudaGraphCondAssignDefault));
    parameters.conditional.type = type;
    parameters.conditional.size = bodies;
    cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
    OK(cudaGraphAddNode(&node, graph, last.data(), nullptr, last.size(), &parameters));
#else
    OK(cudaGraphAddNode(&node, graph, last.data(), last.size(), &parameters));
#endif
    last = {node};
    for (unsigned i = 0; i < bodies; ++i) {
      OK(cudaStreamBeginCaptureToGraph(stream, parameters.conditional.phGraph_out[i], nullptr, nullptr, 0,
                                       cudaStreamCaptureModeGlobal));
      fill(i, parameters.conditional.handle);
      OK(cudaStreamEndCapture(stream, nullptr));
    }
  };
  const auto append_index = [&](unsigned i, auto) { append_digit<<<1, 1, 0, stream>>>(number, 5 + i); };
  add(cudaGraphCondTypeWhile, 1, 1,
      [&](unsigned, auto handle) { append_until<<<1, 1, 0, stream>>>(number, 100, handle); });
  add(cudaGraphCondTypeIf, 0, 2, append_index);
  add(cudaGraphCondTypeSwitch, 2, 3, append_index);
  add(cudaGraphCondTypeSwitch, 9, 3, append_index);
  const cudaGraphExec_t exec = instantiated(graph);
  OK(cudaGraphLaunch(exec, nullptr));
  EQUAL(read(number), 11167);
  OK(cudaGraphLaunch(exec, nullptr));
  EQUAL(read(number), 11167167);
}

__global__ void say(int number) {
  printf("kernel %d\n", number);
}

CASE(kernels_print_at_the_next_wait) {
  say<<<1, 1>>>(1);
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
  }
  std::puts("host");
  OK(cudaDeviceSynchronize());
  std::puts("after");
}

struct UsesDeviceAtExit {
  ~UsesDeviceAtExit() {
    if (cell == nullptr) return;
    append_digit<<<1, 1>>>(cell, 2);
    EQUAL(read(cell), 12);
    OK(cudaFree(cell));
  }

  int* cell = nullptr;
};

// It is made before the device is first used, and so destroyed after whatever that use makes.
CASE(a_static_destructor_may_use_the_device) {
  static UsesDeviceAtExit at_exit;
  at_exit.cell = on_device();
  store<<<1, 1>>>(at_exit.cell, 1);
  OK(cudaDeviceSynchronize());
}
