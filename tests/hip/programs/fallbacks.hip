// A kernel for each reason why a kernel runs on one lane. Each must still give thread t the result t % 3 + 1.
#include "scenarios.h"

__global__ void plain(int* out) {
  out[threadIdx.x] = threadIdx.x % 3 + 1;
}

__global__ void prints(int* out) {
  if (threadIdx.x > 100) printf("never\n");
  out[threadIdx.x] = threadIdx.x % 3 + 1;
}

__device__ int fibonacci(int n) {
  return n < 2 ? 1 : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void recurses(int* out) {
  out[threadIdx.x] = fibonacci(threadIdx.x % 3 + 1);
}

template <int Value>
__device__ int constant() {
  return Value;
}

__device__ int (*functions[])() = {constant<1>, constant<2>, constant<3>};

__global__ void calls_through_pointer(int* out) {
  out[threadIdx.x] = functions[threadIdx.x % 3]();
}

__global__ void waits(int* out) {
  while (static_cast<volatile int*>(out)[blockDim.x] != 0) {
  }
  out[threadIdx.x] = threadIdx.x % 3 + 1;
}

__global__ void pairs_across_branch(int* out) {
  int value = (threadIdx.x ^ 1) % 3 + 1;
  if (threadIdx.x % 2 == 0) {
    value = __shfl_xor_sync(~0ULL, value, 1);
  } else {
    value = __shfl_xor_sync(~0ULL, value + 10, 1) + 10;
  }
  out[threadIdx.x] = value - 10;
}

__global__ void allocates_on_stack(int* out) {
  const int count = threadIdx.x % 3 + 1;
  volatile int* ones = static_cast<int*>(__builtin_alloca(count * sizeof(int)));
  for (int i = 0; i < count; ++i) ones[i] = 1;
  for (int i = 0; i < count; ++i) out[threadIdx.x] += ones[i];
}

// The passes cannot see into assembly, so only the check of the linked code finds what these three do.
__global__ void hides_branch(int* out) {
  long value = threadIdx.x % 3;
#ifdef __HIP_DEVICE_COMPILE__
  asm("bnez %0, 1f\n li %0, 1\n j 2f\n 1: addi %0, %0, 1\n 2:" : "+r"(value));
#endif
  out[threadIdx.x] = value;
}

__global__ void hides_jump(int* out) {
  long value = 0;
#ifdef __HIP_DEVICE_COMPILE__
  long skipped = 4 * (2 - threadIdx.x % 3);
  asm("lla t0, 1f\n add t0, t0, %1\n jr t0\n 1: .rept 3\n addi %0, %0, 1\n .endr"
      : "+r"(value)
      : "r"(skipped)
      : "t0");
#endif
  out[threadIdx.x] = value;
}

__global__ void hides_call(int* out) {
  long value = threadIdx.x % 3;
#ifdef __HIP_DEVICE_COMPILE__
  asm(".pushsection .text.hidden, \"ax\"\n 1: beqz %0, 2f\n addi %0, %0, 1\n ret\n 2: li %0, 1\n ret\n "
      ".popsection\n"
      "jal 1b"
      : "+r"(value)
      :
      : "ra");
#endif
  out[threadIdx.x] = value;
}

int main() {
  for (auto kernel : {plain, prints, recurses, calls_through_pointer, waits, pairs_across_branch,
                      allocates_on_stack, hides_branch, hides_jump, hides_call})
    CHECK(each_is(output_of(kernel, 1, 32), 32, [](int t) { return t % 3 + 1; }));
  return finish();
}
