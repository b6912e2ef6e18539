// Two kernels, of which only the first can run on all of Vortex's lanes. See docs/vortex.md.
#include <hip/hip_runtime.h>

// Lanes part at the branch, and leave the loop after different numbers of passes.
__global__ void count_steps(const unsigned* starts, int* counts) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = 0;
  for (unsigned n = starts[i]; n > 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  counts[i] = count;
}

__global__ void show(const int* counts) {
  printf("%d\n", counts[threadIdx.x]);
}
