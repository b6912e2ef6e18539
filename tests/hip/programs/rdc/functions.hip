#include "shared.h"

__device__ int sum_of_block(int value) {
  extern __shared__ int values[];
  values[threadIdx.x] = value;
  __syncthreads();
  int sum = 0;
  for (unsigned i = 0; i < blockDim.x; ++i) sum += values[i];
  return sum;
}
