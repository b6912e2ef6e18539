// What the generated kernels share, and the program that runs them and prints their results.
//
// Under kernspect-hipcc a kernel is launched. Under the host's compiler it is a plain function, and each
// thread of a block is a coroutine that yields at a barrier. That build uses nothing of ours, so it gives the
// expected results.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

constexpr uint32_t kInputs = 64;
constexpr uint32_t kTotals = 16;
constexpr uint32_t kMostThreads = 128;  // of a block
constexpr uint32_t kArgument = 5;

// Atomics go to `totals`, and each thread's result to its own element of `out`.
using Kernel = void (*)(const uint32_t* in, uint32_t* out, uint32_t* totals, uint32_t n);

struct Data {
  uint32_t in[kInputs];
  uint32_t totals[kTotals];
  uint32_t out[8 * kMostThreads];
};

#ifdef __HIP__
#include "check.h"

// A fused multiply-add would round differently from the host's two operations.
#pragma clang fp contract(off)

// Each array has a buffer of its own, since a launch whose pointers lie close together may run on one lane.
inline bool launch(Kernel kernel, dim3 grid, dim3 block, Data& data) {
  uint32_t *totals = zeros<uint32_t>(kTotals), *out = zeros<uint32_t>(std::size(data.out));
  kernel<<<grid, block>>>(to_device<uint32_t>({data.in, data.in + kInputs}), out, totals, kArgument);
  hipMemcpy(data.totals, totals, sizeof data.totals, hipMemcpyDeviceToHost);
  hipMemcpy(data.out, out, sizeof data.out, hipMemcpyDeviceToHost);
  return hipGetLastError() == hipSuccess;
}
#else
#include "random_on_host.h"
#endif

// Keeps a float finite, and small enough to become an int. Adding 0 turns -0 into 0.
template <class Float>
__device__ inline Float tame(Float value) {
  return value > -1000000 && value < 1000000 ? value + 0 : Float(1.5);
}

template <class Float>
__device__ inline uint32_t bits_of(Float value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return uint32_t(bits ^ bits >> 32);
}

__device__ inline uint32_t thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline uint32_t block_size() {
  return blockDim.x * blockDim.y * blockDim.z;
}

__device__ inline uint32_t block_in_grid() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

struct Case {
  const char* name;
  Kernel kernel;
  dim3 grid, block;
};

// Prints a line for each kernel, or only for the one that is named: its totals, and then its threads'
// results.
template <size_t Count>
int run_cases(const Case (&cases)[Count], const char* only) {
  for (const auto& [name, kernel, grid, block] : cases) {
    if (only != nullptr && strcmp(only, name) != 0) continue;
    Data data{};
    for (uint32_t i = 0; i < kInputs; ++i) data.in[i] = (i + 1) * 2654435761U >> 7;
    printf("%s", name);
    if (!launch(kernel, grid, block, data)) return 1;
    for (uint32_t total : data.totals) printf(" %x", total);
    for (uint32_t i = 0; i < grid.x * grid.y * grid.z * block.x * block.y * block.z; ++i)
      printf(" %x", data.out[i]);
    printf("\n");
  }
  return 0;
}
