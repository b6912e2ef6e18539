// Programs for test_streams.py. The comment above each case gives the kind of its one finding, and some words
// of that. `streams CASE` runs one.
#include <cuda_runtime.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

std::map<std::string, void (*)()> cases;
#define CASE(name)                               \
  void name();                                   \
  const bool has_##name = (cases[#name] = name); \
  void name()

constexpr int kCount = 2048;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void fill(int* cells, int stride = 1) {
  cells[(blockIdx.x * 64 + threadIdx.x) * stride] = 7;
}
__global__ void copy(const int* from, int* to) {
  to[blockIdx.x * 64 + threadIdx.x] = from[blockIdx.x * 64 + threadIdx.x];
}
__global__ void count(int* total) {
  atomicAdd(total, 1);
}
#define ON(stream) <<<kCount / 64, 64, 0, stream>>>

int *a, *b, *pinned, *managed;
cudaStream_t one, two, apart;
cudaEvent_t event;

// race: that nothing orders with it
CASE(an_event_is_recorded_too_early) {
  cudaEventRecord(event, one);
  fill ON(one)(a);
  cudaStreamWaitEvent(two, event);
  copy ON(two)(a, b);
}

// nothing
CASE(order_passes_through_a_third_stream) {
  fill ON(one)(a);
  cudaEventRecord(event, one);
  cudaStreamWaitEvent(apart, event);
  cudaEventRecord(event, apart);
  cudaStreamWaitEvent(two, event);
  copy ON(two)(a, b);
}

// nothing
CASE(the_host_polls_a_stream_between_two_launches) {
  fill ON(one)(a);
  while (cudaStreamQuery(one) == cudaErrorNotReady) {
  }
  copy ON(two)(a, b);
}

// race: that nothing orders with it
CASE(the_host_sleeps_between_two_launches) {
  fill ON(one)(a);
  usleep(200000);
  copy ON(two)(a, b);
}

// nothing
CASE(the_legacy_stream_waits_for_blocking_ones) {
  fill ON(one)(a);
  copy ON(cudaStreamLegacy)(a, b);
  fill ON(two)(b);
}

// race: that nothing orders with it
CASE(the_legacy_stream_does_not_wait_for_a_non_blocking_one) {
  fill ON(apart)(a);
  copy ON(cudaStreamLegacy)(a, b);
}

// nothing
CASE(two_streams_write_alternate_words) {
  fill<<<kCount / 128, 64, 0, one>>>(a, 2);
  fill<<<kCount / 128, 64, 0, two>>>(a + 1, 2);
}

// nothing
CASE(two_streams_share_a_counter_and_an_input) {
  count ON(one)(a);
  count ON(two)(a);
  copy ON(one)(b, managed);
  cudaMemcpyAsync(pinned, b, kBytes, cudaMemcpyDefault, two);
}

// race: cudaMemsetAsync
CASE(a_set_meets_a_kernel) {
  cudaMemsetAsync(a, 0, kBytes, one);
  copy ON(two)(a, b);
}

// nothing
CASE(a_hundred_streams_fork_and_join) {
  std::vector<cudaStream_t> streams(100);
  for (int i = 0; i < 100; ++i) {
    cudaStreamCreate(&streams[i]);
    fill<<<1, 16, 0, streams[i]>>>(a + 16 * i);
    cudaEventRecord(event, streams[i]);
    cudaStreamWaitEvent(one, event);
    cudaStreamDestroy(streams[i]);
  }
  copy ON(one)(a, b);
}

void launch_captured(bool is_chained) {
  cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
  if (is_chained) fill ON(one)(a);
  cudaEventRecord(event, one);
  if (!is_chained) fill ON(one)(a);
  cudaStreamWaitEvent(two, event);
  copy ON(two)(a, b);
  cudaEventRecord(event, two);
  cudaStreamWaitEvent(one, event);
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamEndCapture(one, &graph);
  cudaGraphInstantiate(&ready, graph);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(ready, one);
}

// nothing
CASE(a_graph_has_its_edge) {
  launch_captured(true);
}

// race: races with
CASE(a_graph_lacks_an_edge) {
  launch_captured(false);
}

// race: that the host has not waited for
CASE(the_host_reads_managed_memory_too_early) {
  fill ON(one)(managed);
  printf("%d\n", managed[100]);
}

// nothing
CASE(the_host_writes_beside_what_a_kernel_writes) {
  fill<<<1, 64, 0, one>>>(managed);
  managed[64] = 1;
}

// race: that the host has not waited for
CASE(the_host_refills_a_buffer_that_a_copy_still_reads) {
  cudaMemcpyAsync(a, pinned, kBytes, cudaMemcpyDefault, one);
  pinned[5] = 1;
}

// nothing
CASE(the_host_refills_pageable_memory_after_a_copy) {
  std::vector<int> cells(kCount);
  cudaMemcpyAsync(a, cells.data(), kBytes, cudaMemcpyDefault, one);
  cells[5] = 1;
}

// nothing
CASE(a_callback_reads_what_its_stream_has_brought) {
  cudaMemcpyAsync(pinned, a, kBytes, cudaMemcpyDefault, one);
  cudaLaunchHostFunc(one, [](void*) { pinned[1] = pinned[0] + 1; }, nullptr);
  cudaMemcpyAsync(b, pinned, kBytes, cudaMemcpyDefault, one);
}

// nothing
CASE(a_system_call_reads_memory_after_the_wait) {
  fill ON(one)(managed);
  cudaEventRecord(event, one);
  cudaEventSynchronize(event);
  int ends[2];
  if (pipe(ends) != 0 || write(ends[1], managed, 64) != 64) _exit(9);
}

// nothing
CASE(the_program_keeps_its_own_handler_of_faults) {
  static char* page = static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  signal(SIGSEGV, [](int) { mprotect(page, 4096, PROT_WRITE); });
  fill<<<1, 64, 0, one>>>(managed);
  managed[64] = 1;
  *static_cast<volatile char*>(page) = 1;
}

// nothing
CASE(memory_is_freed_in_the_order_of_its_stream) {
  for (int round = 0; round < 4; ++round) {
    int* cells;
    const cudaStream_t stream = round % 2 == 0 ? one : two;
    cudaMallocAsync(&cells, kBytes, stream);
    fill ON(stream)(cells);
    cudaFreeAsync(cells, stream);
  }
}

// uninitialized: before anything has written it
CASE(half_of_an_input_is_copied) {
  int* cells;
  cudaMalloc(&cells, kBytes);
  cudaMemcpy(cells, pinned, kBytes / 2, cudaMemcpyDefault);
  cudaMemcpy(a, cells, kBytes, cudaMemcpyDefault);
  cudaFree(cells);
  count ON(one)(a + kCount - 1);
}

// leak: 12 bytes
CASE(an_allocation_is_never_freed) {
  int* cells;
  cudaMalloc(&cells, 12);
}

// nothing
CASE(a_static_object_frees_its_memory_at_exit) {
  static struct Owner {
    ~Owner() { cudaFree(cells); }
    int* cells;
  } owner;
  cudaMalloc(&owner.cells, 12);
}

int main(int, char** words) {
  cudaMalloc(&a, kBytes);
  cudaMalloc(&b, kBytes);
  cudaMallocHost(&pinned, kBytes);
  cudaMallocManaged(&managed, kBytes);
  for (int* cells : {a, b, pinned, managed}) cudaMemset(cells, 0, kBytes);
  cudaStreamCreate(&one);
  cudaStreamCreate(&two);
  cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  cudaDeviceSynchronize();
  cases.at(words[1])();
  cudaDeviceSynchronize();
  for (int* cells : {a, b, managed}) cudaFree(cells);
  cudaFreeHost(pinned);
  return cudaGetLastError();
}
