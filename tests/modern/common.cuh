// What the programs in this folder share. The variable BUG plants one of the mistakes that a case knows.
#pragma once

#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <vector>

#include "../dropin/programs/cases.cuh"

namespace cg = cooperative_groups;

#define T (int(threadIdx.x))
#define PTX(text, ...) asm volatile(text __VA_ARGS__ : "memory")

inline int bug() {
  const char* text = std::getenv("BUG");
  return text != nullptr ? std::atoi(text) : 0;
}

// An array on the device, with element i as `make(i)`.
template <class Element>
struct Array {
  template <class Make>
  Array(int count, Make make) : values(count) {
    for (int i = 0; i < count; ++i) values[i] = static_cast<Element>(make(i));
    OK(cudaMalloc(&data, count * sizeof(Element)));
    OK(cudaMemcpy(data, values.data(), count * sizeof(Element), cudaMemcpyHostToDevice));
  }
  explicit Array(int count) : Array(count, [](int) { return 0; }) {}
  ~Array() { cudaFree(data); }

  const std::vector<Element>& read() {
    OK(cudaGetLastError());
    OK(cudaMemcpy(values.data(), data, values.size() * sizeof(Element), cudaMemcpyDeviceToHost));
    return values;
  }

  // A planted bug may spoil the results, and it is then the finding that counts.
  template <class Want>
  void expect(Want want) {
    read();
    for (int i = 0; i < int(values.size()) && bug() == 0; ++i) EQUAL(values[i], want(i));
  }

  std::vector<Element> values;
  Element* data = nullptr;
};

__device__ inline uint32_t shared(const void* pointer) {
  return uint32_t(__cvta_generic_to_shared(pointer));
}

__device__ inline void fence_for_copies() {
  asm volatile("fence.proxy.async;" ::: "memory");
}

struct Mbarrier {
  uint64_t bits;

  __device__ void init(int count) {
    PTX("mbarrier.init.shared.b64 [%0], %1;", ::"r"(shared(this)), "r"(count));
    fence_for_copies();
  }
  __device__ void expect(int bytes) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", ::"r"(shared(this)), "r"(bytes));
  }
  __device__ void wait(int parity = 0) {
    for (int is_over = 0; is_over == 0;) {
      PTX("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }",
          : "=r"(is_over) : "r"(shared(this)), "r"(parity));
    }
  }
};

// The factors of every product here. They are small, so that each sum is exact.
__host__ __device__ inline int left(int row, int k) {
  return (row * 7 + k * 3) % 11 - 5;
}
__host__ __device__ inline int right(int column, int k) {
  return (column * 5 + k) % 7 - 3;
}
inline int product(int row, int column) {
  int sum = 0;
  for (int k = 0; k < 16; ++k) sum += left(row, k) * right(column, k);
  return sum;
}

// Lines of 16 values with no swizzle, in the ISA's core matrices of 8 lines by 16 bytes.
template <int Lines>
struct alignas(128) Factor {
  half cores[Lines / 8][2][8][8];

  __device__ void fill(int (*value)(int, int), int first_line = 0) {
    for (int i = T; i < Lines * 16; i += blockDim.x)
      cores[i / 128][i % 16 / 8][i / 16 % 8][i % 8] = half(value(first_line + i / 16, i % 16));
  }
  __device__ uint64_t descriptor() const { return (shared(this) & 0x3ffff) >> 4 | 8ULL << 16 | 16ULL << 32; }
};
