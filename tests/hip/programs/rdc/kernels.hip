#include "shared.h"

__constant__ int bias[2] = {1, 2};
__device__ long counter = 5;
__managed__ int calls;

template <class T>
__device__ T triple(T value) {
  return 3 * value;
}
template __device__ int triple(int);

template <class T>
__global__ void fill(T* out, T value) {
  out[threadIdx.x] = value + seed<T>;
}
template __global__ void fill(int*, int);

__global__ void shift(int* out, size_t index) { out[index] += bias[1] + ++calls; }

// main.hip has each of these private names too.
static __device__ int secret = 1000;
static __managed__ int result;
static __device__ int helper() { return 200; }

static __global__ void private_kernel() {
  __shared__ int tile[2];
  tile[threadIdx.x] = secret + helper();
  __syncthreads();
  if (threadIdx.x == 0) result = tile[1];
}

int run_private_kernel() {
  const int value = 2000;
  hipMemcpyToSymbol(secret, &value, sizeof value);
  private_kernel<<<1, 2>>>();
  read_seed<<<1, 1>>>(&calls);
  hipDeviceSynchronize();
  return result;
}
