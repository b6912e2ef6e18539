// Reverses 64 numbers through shared memory, but lacks the barrier between its two steps.
#include <cstdio>

__global__ void reverse(int* numbers) {
  __shared__ int tile[64];
  tile[threadIdx.x] = numbers[threadIdx.x];
  numbers[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
  int* numbers;
  cudaMallocManaged(&numbers, 64 * sizeof(int));
  for (int i = 0; i < 64; ++i) numbers[i] = i;
  reverse<<<1, 64>>>(numbers);
  cudaDeviceSynchronize();
  std::printf("%d\n", numbers[0]);
  cudaFree(numbers);
}
