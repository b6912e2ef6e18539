// One kernel that is built three ways: plainly, with -G, and with -DQUALIFIER=volatile.
#ifndef QUALIFIER
#define QUALIFIER
#endif

extern "C" __global__ void convolution(int n, int side, const QUALIFIER float* in, const QUALIFIER float* weights,
                                       QUALIFIER float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x + side > n || y + side > n) return;
  float sum = 0;
  for (int down = 0; down < side; ++down) {
    for (int across = 0; across < side; ++across) sum += in[(y + down) * n + x + across] * weights[down * side + across];
  }
  out[y * n + x] = sum;
}
