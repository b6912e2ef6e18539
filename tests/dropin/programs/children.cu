// Dynamic parallelism. It is built with -rdc=true.
#include "cases.cuh"

__managed__ int number;

__global__ void append(int digit) {
  number = number * 10 + digit;
}

__global__ void append_twice(int digit) {
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(digit + 1);
  append<<<1, 1>>>(digit);
}

__global__ void parent() {
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(5);
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  append_twice<<<1, 1, 0, stream>>>(1);
  append_twice<<<1, 1, 0, stream>>>(3);
  cudaStreamDestroy(stream);
}

CASE(a_grid_ends_only_with_all_its_descendants) {
  parent<<<1, 1>>>();
  append<<<1, 1>>>(6);
  OK(cudaDeviceSynchronize());
  EQUAL(number, 123456);
}

__global__ void count_down(int left) {
  ++number;
  if (left > 1) count_down<<<1, 1, 0, cudaStreamTailLaunch>>>(left - 1);
}

CASE(a_chain_of_tail_launches_may_be_long) {
  count_down<<<1, 1>>>(20000);
  OK(cudaDeviceSynchronize());
  EQUAL(number, 20000);
}

__global__ void add_up(int* cells) {
  number = cells[0] + cells[1];
  cudaFree(cells);
}

__global__ void fill() {
  int* cells = nullptr;
  cudaMalloc(&cells, 2 * sizeof(int));
  cudaMemsetAsync(cells, 1, sizeof(int));
  cudaMemcpyAsync(cells + 1, cells, sizeof(int), cudaMemcpyDeviceToDevice);
  add_up<<<1, 1>>>(cells);
}

CASE(a_kernel_allocates_sets_and_copies) {
  fill<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  EQUAL(number, 0x02020202);
}

__global__ void launch_too_large() {
  append<<<1, threadIdx.x == 1 ? 2000 : 1>>>(0);
  if (cudaGetLastError() != cudaSuccess) printf("thread %d failed\n", threadIdx.x);
}

SPECIAL_CASE(refused_child) {
  launch_too_large<<<1, 3>>>();
  OK(cudaDeviceSynchronize());
}
