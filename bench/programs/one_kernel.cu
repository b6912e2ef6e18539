// The least that a program with a kernel does.
extern "C" __global__ void squares(int n, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = static_cast<float>(i) * i;
}

int main() {
  constexpr int kCount = 1024;
  float results[kCount] = {};
  float* out = nullptr;
  cudaMalloc(&out, sizeof results);
  squares<<<4, 256>>>(kCount, out);
  cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
  return results[1000] == 1e6F ? 0 : 1;
}
