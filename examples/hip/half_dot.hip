// The dot product of two vectors of 16-bit floats. Each warp adds up its part, and adds that to the total.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>

#include <cstdio>

namespace cg = cooperative_groups;

__global__ void dot(const half2* x, const half2* y, float* total) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const unsigned i = cg::this_grid().thread_rank();
  const float2 products = __half22float2(x[i] * y[i]);
  const float sum = cg::reduce(warp, products.x + products.y, cg::plus<float>());
  if (warp.thread_rank() == 0) atomicAdd(total, sum);
}

int main() {
  constexpr int kPairs = 128;
  half2 *x, *y;
  float* total;
  hipMallocManaged(&x, kPairs * sizeof *x);
  hipMallocManaged(&y, kPairs * sizeof *y);
  hipMallocManaged(&total, sizeof *total);
  for (int i = 0; i < kPairs; ++i) {
    x[i] = __floats2half2_rn(i, 1);
    y[i] = __floats2half2_rn(0.5F, 2);
  }
  *total = 0;
  dot<<<kPairs / 64, 64>>>(x, y, total);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  std::printf("%g\n", *total);
}
