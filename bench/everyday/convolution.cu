// One kernel that is built three ways: plainly, with -G, and with -DQUALIFIER=volatile. It has small functions and
// references, as C++ does, so its -G build makes calls and keeps values on the stack.
#ifndef QUALIFIER
#define QUALIFIER
#endif

struct Image {
  const QUALIFIER float* values;
  int side;

  __device__ float at(int x, int y) const { return values[y * side + x]; }
};

__device__ void accumulate(float& sum, float value, float weight) { sum += value * weight; }

extern "C" __global__ void convolution(int n, int side, const QUALIFIER float* in, const QUALIFIER float* weights,
                                       QUALIFIER float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x + side > n || y + side > n) return;
  const Image image{in, n};
  const Image filter{weights, side};
  float sum = 0;
  for (int down = 0; down < side; ++down) {
    for (int across = 0; across < side; ++across) accumulate(sum, image.at(x + across, y + down), filter.at(across, down));
  }
  out[y * n + x] = sum;
}
