extern "C" __global__ void squares(int n, float scale, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = scale * i * i;
}
