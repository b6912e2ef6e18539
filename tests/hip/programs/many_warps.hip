// Output and faults, while several warps run. The program prints the launch's error, and then shows that a
// reset makes the device usable again.
#include <cassert>
#include <string>

#include "scenarios.h"

constexpr int kBlocks = 10, kThreads = 40;

__device__ bool is_chosen() {
  return blockIdx.x == 6 && threadIdx.x == 37;
}

// The lines are long enough to fill the buffers several times.
__global__ void prints(int*) {
  for (int line = 0; line < 12; ++line) {
    printf("%u %u %d %s\n", blockIdx.x, threadIdx.x, line,
           "and a good many letters after the numbers, to take up room");
    if (line == 5) __syncthreads();
  }
}

__global__ void traps(int* out) {
  if (is_chosen()) __builtin_trap();
  __syncthreads();
  out[threadIdx.x] = 1;
}

__global__ void all_trap(int* out) {
  if (out[0] == 0) __builtin_trap();
}

__global__ void asserts(int*) {
  assert(!is_chosen());
}

// The other threads wait for a lock that the failed one still holds.
__global__ void traps_with_lock(int* out) {
  if (threadIdx.x != 37) return;
  while (atomicCAS(out, 0, 1) != 0) {
  }
  if (is_chosen()) __builtin_trap();
  atomicExch(out, 0);
}

__device__ int descend(int depth) {
  volatile int room[64];
  room[depth % 64] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + room[depth % 64];
}

__global__ void overflows(int* out) {
  out[threadIdx.x] = descend(is_chosen() ? 100000 : 1);
}

__global__ void ones(int* out) {
  out[threadIdx.x] = 1;
}

int main(int, char** words) {
  const std::pair<std::string, void (*)(int*)> kernels[] = {{"prints", prints},
                                                            {"traps", traps},
                                                            {"all_trap", all_trap},
                                                            {"asserts", asserts},
                                                            {"traps_with_lock", traps_with_lock},
                                                            {"overflows", overflows}};
  for (const auto& [name, kernel] : kernels) {
    if (name == words[1]) output_of(kernel, kBlocks, kThreads);
  }
  std::puts(hipGetErrorName(hipDeviceSynchronize()));
  hipDeviceReset();
  hipGetLastError();
  return all_are(output_of(ones, 1, kThreads), kThreads, 1) ? 0 : 1;
}
