// A whole CUDA program, which averages each number with its neighbours and checks the result. With the
// argument `careless`, the last thread reads one number too many, which a GPU is unlikely to notice.
#include <cstdio>
#include <cstring>
#include <vector>

__global__ void smooth(const float* in, float* out, int n, int last) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (in[max(i - 1, 0)] + in[i] + in[min(i + 1, last)]) / 3;
}

int main(int argc, char** argv) {
  const bool is_careless = argc > 1 && std::strcmp(argv[1], "careless") == 0;
  const int n = 1000;
  std::vector<float> numbers(n);
  for (int i = 0; i < n; ++i) numbers[i] = 3.0F * i;

  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemcpy(in, numbers.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  smooth<<<(n + 255) / 256, 256>>>(in, out, n, is_careless ? n : n - 1);
  cudaMemcpy(numbers.data(), out, n * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);

  std::printf("%g %g %g\n", numbers[0], numbers[1], numbers[2]);
  return numbers[500] == 1500 ? 0 : 1;
}
