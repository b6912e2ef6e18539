// Device code that is spread over files, some of them in a static library.
#include "../expect.h"
#include "shared.h"

static __device__ int secret = 10;
static __managed__ int result;
static __device__ int helper() { return 3; }

// If this shared its array with the kernel in kernels.hip, that would be too short.
static __global__ void private_kernel() {
  __shared__ int tile[64];
  __shared__ int after[64];
  tile[threadIdx.x] = secret + helper();
  after[threadIdx.x] = threadIdx.x;
  __syncthreads();
  atomicAdd(&result, tile[63 - threadIdx.x] + after[63 - threadIdx.x]);
}

__global__ void combine(int* out) {
  const int sum = sum_of_block(triple<int>(threadIdx.x) + bias[0]);
  if (threadIdx.x != 0) return;
  *out = sum;
  counter -= 10;
  ++calls;
}

int main() {
  int* out = zeros<int>(2);
  const int new_bias[] = {100, 50};
  const int new_seed = 9;
  long count = 0;
  SUCCEEDS(hipMemcpyToSymbol(bias, new_bias, sizeof new_bias));
  combine<<<1, 4, 4 * sizeof(int)>>>(out);
  shift<<<1, 1>>>(out, 1);
  CHECK(to_host(out, 2) == Ints{418, 52} && calls == 2);
  CHECK(hipMemcpyFromSymbol(&count, counter, sizeof count) == hipSuccess && count == -5);

  // Both files instantiate `seed` and `read_seed`, and there is one of each.
  SUCCEEDS(hipMemcpyToSymbol(seed<int>, &new_seed, sizeof new_seed));
  fill<<<1, 2>>>(out, 1);
  read_seed<<<1, 1>>>(out);
  CHECK(to_host(out, 2) == Ints{9, 10});

  CHECK(run_private_kernel() == 2200 && calls == 9 && result == 0);
  private_kernel<<<1, 64>>>();
  CHECK(hipDeviceSynchronize() == hipSuccess && result == 64 * 13 + 2016);
  return finish();
}
