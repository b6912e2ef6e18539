// Adds up numbers, and tests the result. The kernel has a race, which docs/guides/cuda-in-ci.md finds.
#include <cstdio>

constexpr int kBlock = 128;

__global__ void sum(const int* numbers, int n, int* total) {
  __shared__ int partial[kBlock];
  const int i = blockIdx.x * kBlock + threadIdx.x;
  partial[threadIdx.x] = i < n ? numbers[i] : 0;
  __syncthreads();
  for (int step = kBlock / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    if (step > warpSize) __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

int main() {
  const int n = 1000;
  int* numbers;
  if (const cudaError_t error = cudaMallocManaged(&numbers, (n + 1) * sizeof(int))) {
    std::printf("%s\n", cudaGetErrorString(error));
    return 1;
  }
  int* total = numbers + n;
  *total = 0;
  for (int i = 0; i < n; ++i) numbers[i] = i;
  sum<<<(n + kBlock - 1) / kBlock, kBlock>>>(numbers, n, total);
  const bool is_right = cudaDeviceSynchronize() == cudaSuccess && *total == n * (n - 1) / 2;
  cudaFree(numbers);
  return is_right ? 0 : 1;
}
