// kernspect-hipcc -fgpu-rdc squares.hip square.hip -o squares && ./squares
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int square(int n);  // This is in square.hip.

__managed__ int total;

__global__ void add_squares() { atomicAdd(&total, square(threadIdx.x)); }

int main() {
  add_squares<<<1, 10>>>();
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  std::printf("%d\n", total);
}
