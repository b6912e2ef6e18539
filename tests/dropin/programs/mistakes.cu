// Programs with one mistake each, which they ignore. A comment that starts with "at" marks a line that the
// finding must name.
#include <unistd.h>

#include <cassert>
#include <vector>

#include "cases.cuh"

__global__ void store(int* where, int index) {
  where[index] = 1;  // at store
}

int* allocate(size_t count) {
  int* cells = nullptr;
  cudaMalloc(&cells, count * sizeof(int));  // at allocate
  return cells;
}

CASE(overrun) {
  store<<<1, 1>>>(allocate(10), 10);
  EQUAL(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

CASE(overrun_with_no_wait) {
  store<<<1, 1>>>(allocate(10), 10);
}

CASE(overrun_and_sudden_exit) {
  store<<<1, 1>>>(allocate(10), 10);
  cudaDeviceSynchronize();
  _exit(0);
}

CASE(overrun_of_managed_memory) {
  int* cells = nullptr;
  cudaMallocManaged(&cells, 40);  // at managed
  store<<<1, 1>>>(cells, 10);
  EQUAL(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

CASE(use_after_free) {
  int* cells = allocate(10);
  cudaFree(cells);  // at free
  store<<<1, 1>>>(cells, 0);
  EQUAL(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

CASE(use_after_free_in_a_stream) {
  int* cells = nullptr;
  cudaMallocAsync(&cells, 40, nullptr);
  cudaFreeAsync(cells, nullptr);
  store<<<1, 1>>>(cells, 0);
  EQUAL(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

CASE(misaligned) {
  store<<<1, 1>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(allocate(10)) + 1), 0);
  EQUAL(cudaDeviceSynchronize(), cudaErrorMisalignedAddress);
}

CASE(host_pointer) {
  std::vector<int> cells(10);
  store<<<1, 1>>>(cells.data(), 0);
  EQUAL(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

CASE(long_copy) {
  int cells[11] = {};
  int* target = allocate(10);
  for (int i = 0; i < 3; ++i) {
    const cudaError_t status = cudaMemcpy(target, cells, sizeof cells, cudaMemcpyHostToDevice);  // at copy
    EQUAL(status, cudaErrorInvalidValue);
  }
  OK(cudaDeviceSynchronize());
}

CASE(swapped_copy) {
  int cells[10] = {};
  EQUAL(cudaMemcpy(cells, allocate(10), sizeof cells, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
}

CASE(long_pitched_set) {
  EQUAL(cudaMemset2D(allocate(10), 16, 0, 12, 3), cudaErrorInvalidValue);
}

__constant__ int table[4];

CASE(long_copy_to_symbol) {
  int cells[4] = {};
  EQUAL(cudaMemcpyToSymbol(table, cells, sizeof cells, 4), cudaErrorInvalidValue);
}

CASE(double_free) {
  int* cells = allocate(10);
  OK(cudaFree(cells));
  EQUAL(cudaFree(cells), cudaErrorInvalidValue);
}

CASE(inner_free) {
  EQUAL(cudaFree(allocate(10) + 1), cudaErrorInvalidValue);
}

CASE(wrong_free) {
  EQUAL(cudaFreeHost(allocate(10)), cudaErrorInvalidValue);
}

CASE(empty_grid) {
  store<<<0, 1>>>(allocate(1), 0);  // at launch
  EQUAL(cudaGetLastError(), CUDART_VERSION < 13000 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue);
}

CASE(too_much_shared_memory) {
  store<<<1, 1, 49 << 10>>>(allocate(1), 0);
  EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
}

CASE(too_many_cooperating_blocks) {
  int *cells = allocate(1), index = 0;
  void* arguments[] = {&cells, &index};
  EQUAL(cudaLaunchCooperativeKernel(store, 217, 1024, arguments), cudaErrorCooperativeLaunchTooLarge);
}

__global__ void insist(int value) {
  assert(value == 1);
}

CASE(failed_assertion) {
  static cudaError_t seen = cudaSuccess;
  static bool has_run = false;
  insist<<<1, 1>>>(2);
  cudaLaunchHostFunc(nullptr, [](void*) { has_run = true; }, nullptr);
  cudaStreamAddCallback(nullptr, [](cudaStream_t, cudaError_t status, void*) { seen = status; }, nullptr, 0);
  EQUAL(cudaDeviceSynchronize(), cudaErrorAssert);
  TRUE(seen == cudaErrorAssert && !has_run);
}

CASE(blocking_launch) {
  store<<<1, 1>>>(allocate(10), 10);
  EQUAL(cudaGetLastError(), cudaErrorIllegalAddress);
}

__global__ void spin(volatile int* flag) {
  while (*flag == 0) {
  }
}

CASE(endless_kernel) {
  int* flag = allocate(1);
  cudaMemset(flag, 0, sizeof(int));
  spin<<<1, 1>>>(flag);
  EQUAL(cudaDeviceSynchronize(), cudaErrorLaunchTimeout);
}

CASE(missing_function) {
  EQUAL(cudaDestroyExternalMemory(nullptr), cudaErrorNotSupported);
}

CASE(host_follows_device_pointer) {
  *static_cast<volatile int*>(allocate(1)) = 1;
}
