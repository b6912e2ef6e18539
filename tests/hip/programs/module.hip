// The module that modules.cpp loads.
#include <cstddef>

struct Step {
  char sign;
  long amount;
};

__constant__ int offsets[2] = {10, 20};
__device__ Step last = {'+', 4};
__managed__ int launches = 100;
namespace tuning {
__device__ float gain = 2;
}

extern "C" __global__ void add(char first, int* data, Step step) {
  data[threadIdx.x] += (step.sign == '-' ? -step.amount : step.amount) + first + offsets[threadIdx.x];
  if (threadIdx.x != 0) return;
  last.amount += step.amount;
  ++launches;
}

__global__ void scale(int* data, size_t index) { data[index] *= tuning::gain; }
__global__ void twice(int) {}
__global__ void twice(float) {}

// One load of this module allocates, and another frees.
extern "C" __global__ void allocate(unsigned long long* address) {
  *address = reinterpret_cast<size_t>(new int(42));
}

extern "C" __global__ void release(const unsigned long long* address, int* value) {
  int* block = reinterpret_cast<int*>(*address);
  *value = *block;
  delete block;
}
