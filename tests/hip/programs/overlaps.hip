// One warp relies on lockstep through plain memory, in ways that no index shows. Each expected value is what 32
// lanes give if all of them finish one access before any starts the next.
#include "check.h"

using Ints = std::vector<int>;

__device__ int named[32];
__device__ int* stored;

__global__ void far_apart(const int* from, int* to) { to[threadIdx.x] = from[4096 + 31 - threadIdx.x]; }
__global__ void by_name(int* to) { to[threadIdx.x] = named[31 - threadIdx.x]; }
__global__ void remember(int* pointer) { stored = pointer; }
__global__ void through_memory(int* to) { to[threadIdx.x] = stored[31 - threadIdx.x]; }
__global__ void scaled(int* data, int width) { data[threadIdx.x * width] += 1; }

__global__ void last_pass_wins(int* data, int step) {
  for (int i = 0; i < 2; ++i) data[threadIdx.x + i * step] = i + 1;
}

__global__ void long_rows(int* data, int length) {
  for (int i = 0; i < length; ++i) data[threadIdx.x * 2 + i] = i + 1;
}

__global__ void short_rows(int* data) { data[threadIdx.y * 4 + threadIdx.x] += 1; }
__global__ void ignores_rows(int* data) { data[threadIdx.x] += 1; }

int main() {
  Ints rising(32), falling(32);
  for (int i = 0; i < 32; ++i) rising[i] = falling[31 - i] = i;
  const auto fill = [&](int* where) { return hipMemcpy(where, rising.data(), 128, hipMemcpyHostToDevice), where; };
  int* data = zeros<int>(8192);
  far_apart<<<1, 32>>>(data, fill(data + 4096));
  CHECK(to_host(data + 4096, 32) == falling);

  int* variable = nullptr;
  hipGetSymbolAddress(reinterpret_cast<void**>(&variable), named);
  by_name<<<1, 32>>>(fill(variable));
  CHECK(to_host(variable, 32) == falling);

  remember<<<1, 1>>>(fill(data));
  through_memory<<<1, 32>>>(data);
  CHECK(to_host(data, 32) == falling);

  scaled<<<1, 32>>>(data = zeros<int>(80), 0);
  CHECK(to_host(data, 1) == Ints{1});
  last_pass_wins<<<1, 32>>>(data = zeros<int>(80), 1);
  CHECK(to_host(data + 1, 32) == Ints(32, 2));
  long_rows<<<1, 32>>>(data = zeros<int>(80), 3);
  CHECK(to_host(data + 2, 7) == Ints{3, 2, 3, 2, 3, 2, 3});
  short_rows<<<1, dim3(8, 4)>>>(data = zeros<int>(80));
  CHECK(to_host(data, 20) == Ints(20, 1));
  ignores_rows<<<1, dim3(8, 4)>>>(data = zeros<int>(80));
  CHECK(to_host(data, 8) == Ints(8, 1));
  return finish();
}
