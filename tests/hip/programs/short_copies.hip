// Copies of every short length at every offset, beside the same copies in the host's memory.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__global__ void nothing(char*) {}

int main() {
  constexpr int kSize = 200;
  char expected[kSize] = {}, given[kSize], found[kSize];
  char* memory = nullptr;
  hipMalloc(&memory, kSize);
  hipMemset(memory, 0, kSize);
  int wrong = 0;
  for (int offset = 0; offset < kSize; ++offset) {
    for (int size = 1; offset + size <= kSize; ++size) {
      for (int i = 0; i < size; ++i) given[i] = expected[offset + i] = char(offset + 3 * size + 7 * i);
      hipMemcpy(memory + offset, given, size, hipMemcpyHostToDevice);
      hipMemcpy(found, memory, kSize, hipMemcpyDeviceToHost);
      wrong += std::memcmp(found, expected, kSize) != 0;
      hipMemcpy(found, memory + offset, size, hipMemcpyDeviceToHost);
      wrong += std::memcmp(found, given, size) != 0;
    }
  }
  std::printf("%d copies were wrong\n", wrong);
  nothing<<<1, 1>>>(memory);
}
