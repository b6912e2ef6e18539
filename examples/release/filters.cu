// The kernels of a small library, whose releases docs/guides/check-a-release.md compares.
extern "C" __global__ void brighten(float* pixels, int count, float gain) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) pixels[i] *= gain;
}

extern "C" __global__ void blur(const float* in, float* out, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i + 1 < width) out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;
}
