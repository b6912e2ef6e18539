// Five small kernels, written as for any GPU, whose cycles bench/vortex.py counts on Vortex's simulator.
// The program runs the one that its argument names, or else all, and prints "ok" if each result is right.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

constexpr int kBlock = 64;
constexpr int kTile = 8;
constexpr int kBins = 16;

__global__ void add(const float* a, const float* b, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

__global__ void matmul(const float* a, const float* b, float* product, int n) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int start = 0; start < n; start += kTile) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  product[row * n + column] = sum;
}

__global__ void reduction(const int* values, int* sums) {
  __shared__ int partial[kBlock];
  const int t = threadIdx.x;
  partial[t] = values[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void histogram(const unsigned* values, unsigned* counts, int n) {
  __shared__ unsigned bins[kBins];
  const int t = threadIdx.x;
  if (t < kBins) bins[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&bins[values[i] % kBins], 1u);
  __syncthreads();
  if (t < kBins) atomicAdd(&counts[t], bins[t]);
}

__host__ __device__ unsigned collatz_steps(unsigned value) {
  unsigned steps = 0;
  for (; value != 1; ++steps) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  return steps;
}

__global__ void collatz(const unsigned* values, unsigned* steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  steps[i] = collatz_steps(values[i]);
}

template <class T>
T* to_device(const std::vector<T>& values) {
  T* buffer = nullptr;
  hipMalloc(&buffer, values.size() * sizeof(T));
  hipMemcpy(buffer, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice);
  return buffer;
}

template <class T>
bool holds(const T* buffer, const std::vector<T>& expected) {
  std::vector<T> found(expected.size());
  return hipMemcpy(found.data(), buffer, found.size() * sizeof(T), hipMemcpyDeviceToHost) == hipSuccess &&
         found == expected;
}

// Small whole numbers, so that sums of floats are exact in any order.
template <class T>
std::vector<T> scattered(int count, unsigned seed) {
  std::vector<T> values(count);
  for (T& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = static_cast<T>(seed >> 24);
  }
  return values;
}

bool run_add() {
  constexpr int n = 1021;
  const std::vector<float> a = scattered<float>(n, 1), b = scattered<float>(n, 2);
  std::vector<float> expected(n);
  float* sum = to_device(expected);
  add<<<(n + kBlock - 1) / kBlock, kBlock>>>(to_device(a), to_device(b), sum, n);
  for (int i = 0; i < n; ++i) expected[i] = a[i] + b[i];
  return holds(sum, expected);
}

bool run_matmul() {
  constexpr int n = 16;
  const std::vector<float> a = scattered<float>(n * n, 3), b = scattered<float>(n * n, 4);
  std::vector<float> expected(n * n);
  float* product = to_device(expected);
  matmul<<<dim3(n / kTile, n / kTile), dim3(kTile, kTile)>>>(to_device(a), to_device(b), product, n);
  for (int i = 0; i < n * n; ++i) {
    for (int k = 0; k < n; ++k) expected[i] += a[i / n * n + k] * b[k * n + i % n];
  }
  return holds(product, expected);
}

bool run_reduction() {
  constexpr int n = 256;
  const std::vector<int> values = scattered<int>(n, 5);
  std::vector<int> expected(n / kBlock);
  int* sums = to_device(expected);
  reduction<<<n / kBlock, kBlock>>>(to_device(values), sums);
  for (int i = 0; i < n; ++i) expected[i / kBlock] += values[i];
  return holds(sums, expected);
}

bool run_histogram() {
  constexpr int n = 1024;
  const std::vector<unsigned> values = scattered<unsigned>(n, 6);
  std::vector<unsigned> expected(kBins);
  unsigned* counts = to_device(expected);
  histogram<<<4, kBlock>>>(to_device(values), counts, n);
  for (unsigned value : values) ++expected[value % kBins];
  return holds(counts, expected);
}

bool run_collatz() {
  constexpr int n = 256;
  std::vector<unsigned> values(n), expected(n);
  std::iota(values.begin(), values.end(), 1);
  unsigned* steps = to_device(expected);
  collatz<<<n / kBlock, kBlock>>>(to_device(values), steps);
  for (int i = 0; i < n; ++i) expected[i] = collatz_steps(values[i]);
  return holds(steps, expected);
}

int main(int count, char** words) {
  const std::pair<const char*, bool (*)()> cases[] = {{"add", run_add},
                                                      {"matmul", run_matmul},
                                                      {"reduction", run_reduction},
                                                      {"histogram", run_histogram},
                                                      {"collatz", run_collatz}};
  int ran = 0, wrong = 0;
  for (const auto& [name, run] : cases) {
    if (count > 1 && std::strcmp(words[1], name) != 0) continue;
    ++ran;
    if (run()) continue;
    ++wrong;
    std::printf("%s is wrong\n", name);
  }
  // This closes the device, at which Vortex's driver prints the counters of the last launch.
  hipDeviceReset();
  if (ran == 0) std::printf("no kernel is called %s\n", words[1]);
  if (ran == 0 || wrong != 0) return 1;
  std::puts("ok");
}
