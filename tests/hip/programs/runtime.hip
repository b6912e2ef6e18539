// The host's API. With a word as its argument it runs that scenario, and prints the error that results.
#include <cassert>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "check.h"

using Ints = std::vector<int>;

struct Setting {
  char tag;
  long amount;
};

__constant__ int table[4] = {1, 2, 3, 4};
__device__ Setting settings[3];
__device__ int only_for_the_host;

__global__ void use_symbols(int* out) {
  out[threadIdx.x] = table[threadIdx.x] + settings[threadIdx.x].amount;
  settings[threadIdx.x].amount *= -2;
}

__global__ void put(int* y, int index) {
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == blockDim.x - 1) y[index] = 7;
}

__global__ void get(const int* x, int index, int* y) { *y = x[index]; }
__global__ void __launch_bounds__(64) bounded() {}
__global__ void takes_setting(Setting setting, size_t size) {}
__global__ void asserts(int n) { assert(threadIdx.x != n); }
__global__ void traps() { __builtin_trap(); }
__global__ void spins(volatile int* flag) { while (*flag == 0) {} }
__global__ void deadlocks() { threadIdx.x == 0 ? __syncthreads() : __syncwarp(); }
__global__ void outside_mask() { __syncwarp(1); }

__global__ void needs_stack(int index, int* y) {
  volatile int large[20000];
  large[index] = 5;
  __syncthreads();
  *y = large[index];
}

__global__ void prints(int64_t big, const char* no_string) {
  char local[] = {'a', 'b', 'c'};
  printf("%d %ld %zu %5.2f %c|%-4s|%.*s %hhx %% %s\n", -1, big, sizeof(int), 2.5f, 'x', "hi", 2, local, 511, no_string);
}

__global__ void prints_much() { printf("%u %u of many lines\n", blockIdx.x, threadIdx.x); }

void check_symbols() {
  int* out = zeros<int>(3);
  const int ten = 10;
  const Setting two[] = {{'a', -100}, {'b', 200}};
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(table), &ten, sizeof ten, sizeof(int)) == hipSuccess);
  CHECK(hipMemcpyToSymbol(settings, two, sizeof two, sizeof(Setting)) == hipSuccess);
  use_symbols<<<1, 3>>>(out);
  CHECK(to_host(out, 3) == Ints{1, -90, 203});
  Setting back[3];
  CHECK(hipMemcpyFromSymbol(back, settings, sizeof back) == hipSuccess);
  CHECK(back[1].tag == 'a' && back[1].amount == 200 && back[2].amount == -400);
  void* address = nullptr;
  size_t size = 0;
  CHECK(hipGetSymbolAddress(&address, table) == hipSuccess && to_host((int*)address, 2) == Ints{1, 10});
  CHECK(hipGetSymbolSize(&size, settings) == hipSuccess && size == sizeof back);
  CHECK(hipMemcpyToSymbol(only_for_the_host, &ten, sizeof ten) == hipSuccess);
}

void check_memory() {
  int* a = to_device<int>({1, 2, 3, 4});
  int* b = zeros<int>(4);
  CHECK(hipMemset(a + 1, 0xff, 4) == hipSuccess && hipMemcpy(b, a, 12, hipMemcpyDefault) == hipSuccess);
  CHECK(to_host(b, 4) == Ints{1, -1, 3, 0});
  CHECK(hipMemcpy2D(b, 4, a, 8, 4, 2, hipMemcpyDeviceToDevice) == hipSuccess && to_host(b, 2) == Ints{1, 3});
  int* shared = nullptr;
  CHECK(hipMallocManaged(&shared, 8) == hipSuccess);
  shared[0] = 42;
  get<<<1, 1>>>(shared, 0, shared + 1);
  CHECK(hipDeviceSynchronize() == hipSuccess && shared[1] == 42 && hipFree(shared) == hipSuccess);
  CHECK(hipMalloc(&a, 0) == hipSuccess && a == nullptr && hipFree(nullptr) == hipSuccess);
}

void check_streams() {
  hipStream_t stream;
  hipEvent_t start, stop;
  float time = -1;
  int* y = zeros<int>(1);
  int result = 0;
  hipStreamCreate(&stream);
  hipEventCreate(&start);
  hipEventCreate(&stop);
  hipEventRecord(start, stream);
  put<<<1, 1, 0, stream>>>(y, 0);
  hipMemcpyAsync(&result, y, 4, hipMemcpyDeviceToHost, stream);
  hipLaunchHostFunc(stream, [](void* value) { *static_cast<int*>(value) *= 2; }, &result);
  hipEventRecord(stop, stream);
  CHECK(hipStreamSynchronize(stream) == hipSuccess && result == 14);
  CHECK(hipEventElapsedTime(&time, start, stop) == hipSuccess && time > 0);
  hipDeviceProp_t properties;
  CHECK(hipGetDeviceProperties(&properties, 0) == hipSuccess && properties.warpSize == 32);
  CHECK(properties.gcnArchName == std::string_view(WIDTH == 32 ? "rv32" : "rv64"));
  CHECK(hipDeviceSetLimit(hipLimitStackSize, 80000) == hipSuccess);
  needs_stack<<<1, 2>>>(0, y);
  CHECK(to_host(y, 1) == Ints{5});
}

void run_scenario(std::string_view name) {
  int* y = zeros<int>(1030);
  int on_host[2000] = {};
  void* address = nullptr;
  int64_t big = int64_t{1} << 32;
  if (name == "print") prints<<<1, 1>>>(int64_t{1} << 40, nullptr);
  if (name == "print_much") prints_much<<<10, 1000>>>();
  if (name == "far_write") put<<<3, 5>>>(y, 2000);
  if (name == "near_write") put<<<3, 5>>>(y, 1030);
  if (name == "read") get<<<1, 1>>>(y, -2000, y);
  if (name == "null") put<<<1, 1>>>(nullptr, 1);
  if (name == "freed" && hipFree(y) == hipSuccess) put<<<1, 1>>>(y, 0);
  if (name == "host_pointer") put<<<1, 1>>>(on_host, 0);
  if (name == "long_field") takes_setting<<<1, 1>>>({0, long(-big / 2 - 1)}, 0);
  if (name == "size") takes_setting<<<1, 1>>>({0, long(-big / 2)}, big);
  if (name == "bounds") bounded<<<1, 65>>>();
  if (name == "empty_grid") bounded<<<0, 1>>>();
  if (name == "shared") bounded<<<1, 1, 65537>>>();
  if (name == "assert") asserts<<<1, 8>>>(6);
  if (name == "trap") traps<<<1, 1>>>();
  if (name == "spin") spins<<<1, 1>>>(y);
  if (name == "deadlock") deadlocks<<<1, 2>>>();
  if (name == "mask") outside_mask<<<1, 2>>>();
  if (name == "stack") needs_stack<<<1, 4>>>(0, y);
  if (name == "long_copy") hipMemcpy(y, on_host, sizeof on_host, hipMemcpyHostToDevice);
  if (name == "swapped_copy") hipMemcpy(on_host, y, 4, hipMemcpyHostToDevice);
  if (name == "double_free" && hipFree(y) == hipSuccess) hipFree(y);
  if (name == "huge") hipMalloc(&y, big * 256);
  if (name == "no_symbol") hipMemcpyToSymbol(on_host, on_host, 4);
  if (name == "no_kernel") hipLaunchKernel(on_host, 1, 1, nullptr);
  if (name == "raw_symbol" && hipGetSymbolAddress(&address, settings) == hipSuccess) hipMemset(address, 1, 8);
  if (name == "stream") hipStreamSynchronize(reinterpret_cast<hipStream_t>(on_host));
  const hipError_t error = hipGetLastError();
  std::printf("%s %s", hipGetErrorName(error), hipDeviceSynchronize() == hipSuccess ? "usable" : "failed");

  hipDeviceReset();
  y = zeros<int>(1);
  put<<<1, 1>>>(y, 0);
  std::printf(" %d\n", to_host(y, 1)[0]);
}

int main(int count, char** words) {
  if (count > 1) return run_scenario(words[1]), 0;
  check_symbols();
  check_memory();
  check_streams();
  return finish();
}
