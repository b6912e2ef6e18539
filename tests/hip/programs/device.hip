// What a kernel can use. Expected values are worked out on the host.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "check.h"

using Ints = std::vector<int>;

__global__ void indices(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int position = block * blockDim.x * blockDim.y * blockDim.z + thread;
  __syncthreads();
  out[position] += position + 1;
}

__global__ void reverse_and_count(int* data, int* counts) {
  extern __shared__ int tile[];
  __shared__ int last;
  if (threadIdx.x >= 1000) return;
  tile[threadIdx.x] = data[blockIdx.x * 1000 + threadIdx.x];
  if (threadIdx.x == 999) last = blockIdx.x;
  const int multiples = __syncthreads_count(threadIdx.x % 3 == 0);
  data[blockIdx.x * 1000 + threadIdx.x] = tile[999 - threadIdx.x];
  const int all = __syncthreads_and(threadIdx.x < 1000) + 2 * __syncthreads_and(threadIdx.x > 0);
  if (threadIdx.x == 0) counts[blockIdx.x] = multiples * 100 + last * 10 + all;
}

void check_blocks() {
  Ints counting(2000);
  std::iota(counting.begin(), counting.end(), 1);
  int* out = zeros<int>(2000);
  indices<<<dim3(2, 5, 2), dim3(5, 4, 5)>>>(out);
  CHECK(to_host(out, 2000) == counting);

  int* counts = zeros<int>(2);
  reverse_and_count<<<2, 1024, 4000>>>(out, counts);
  std::reverse(counting.begin(), counting.begin() + 1000);
  std::reverse(counting.begin() + 1000, counting.end());
  CHECK(to_host(out, 2000) == counting);
  CHECK(to_host(counts, 2) == Ints{33401, 33411});
}

__global__ void warps(int* out) {
  const int t = threadIdx.x;
  int* row = out + t * 8;
  row[0] = __shfl(t, 3, 8);
  row[1] = __shfl_up(t, 2, 16);
  row[2] = int(__shfl_down(double(t), 5));
  row[3] = int(__shfl_xor(int64_t(t) << 33, 1) >> 33);
  row[4] = int(__ballot(t % 3 == 0));
  row[5] = t % 2 == 0 ? __shfl_sync(0x55555555, t, 2) : __shfl_sync(0xaaaaaaaa, -t, 1);
  row[6] = int(__match_any_sync(~0ULL, t / 4));
  if (t % 32 < 5) row[7] = int(__activemask()) + 100 * __all(t % 32 < 5) + 1000 * __any(t == 33);
}

// Thread 0 waits for the last, which must therefore get its turn.
__global__ void atomics(int* ints, float* real, unsigned* wrapping) {
  if (threadIdx.x == 0) {
    while (atomicAdd(&ints[0], 0) == 0) {
    }
  }
  if (threadIdx.x == blockDim.x - 1) atomicExch(&ints[0], 1);
  while (atomicCAS(&ints[1], 0, 1) != 0) {
  }
  ints[2] += 2;
  __threadfence();
  atomicExch(&ints[1], 0);
  atomicMax(&ints[3], threadIdx.x);
  atomicMin(&ints[4], -int(threadIdx.x));
  atomicSub(&ints[5], 3);
  atomicAdd(real, 0.5f);
  atomicInc(wrapping, 6);
}

void check_warps() {
  int* out = zeros<int>(64 * 8);
  warps<<<1, 64>>>(out);
  Ints expected;
  for (int t = 0; t < 64; ++t) {
    const int first = t / 32 * 32;
    unsigned thirds = 0;
    for (int lane = 0; lane < 32; ++lane) thirds |= unsigned((first + lane) % 3 == 0) << lane;
    expected.insert(expected.end(), {t / 8 * 8 + 3, t % 16 >= 2 ? t - 2 : t, t % 32 < 27 ? t + 5 : t, t ^ 1, int(thirds),
                                     t % 2 == 0 ? first + 2 : -first - 1, int(15U << (t % 32 / 4 * 4)),
                                     t % 32 < 5 ? 131 + (first == 32 ? 1000 : 0) : 0});
  }
  CHECK(to_host(out, 64 * 8) == expected);

  int* ints = zeros<int>(6);
  float* real = zeros<float>(1);
  unsigned* wrapping = zeros<unsigned>(1);
  atomics<<<1, 100>>>(ints, real, wrapping);
  CHECK(to_host(ints, 6) == Ints{1, 0, 200, 99, -99, -300});
  CHECK(to_host(real, 1)[0] == 50 && to_host(wrapping, 1)[0] == 100 % 7);
}

constexpr int kFunctions = 32;

template <class T>
__host__ __device__ void compute(T x, T* out) {
  int exponent = 0;
  const T results[kFunctions] = {
      sin(x),      cos(x),      tan(x),        std::exp(x),       log(x),       log2(x),      log1p(x),
      sqrt(x),     cbrt(x),     pow(x, T(2.5)), atan2(x, T(3)),   tanh(x),      erf(x),       erfc(x),
      floor(x),    round(x),    fmod(x, T(0.3)), hypot(x, T(2)),  std::abs(-x), lgamma(x),    tgamma(x),
      frexp(x, &exponent), ldexp(x, 5), std::min(x, T(1)), max(x, T(1)), expm1(x), asinh(x),  rint(x),
      T(llround(x * 1e6)), fma(x, x, -(x * x)), T(std::isnan(x)), T(abs(-3LL))};
  for (int i = 0; i < kFunctions; ++i) out[i] = results[i];
}

template <class T>
__global__ void mathematics(T x, T* out) {
  compute(x, out);
}

template <class T>
void check_mathematics(T tolerance) {
  T* out = zeros<T>(kFunctions);
  for (const T x : {T(0.37), T(2.9), T(11.3)}) {
    mathematics<<<1, 1>>>(x, out);
    const std::vector<T> found = to_host(out, kFunctions);
    T expected[kFunctions];
    compute(x, expected);
    for (int i = 0; i < kFunctions; ++i) {
      const bool is_close = std::abs(found[i] - expected[i]) <= tolerance * std::abs(expected[i]);
      if (!is_close) std::printf("function %d of %g is %.17g, not %.17g\n", i, x, found[i], expected[i]);
      CHECK(is_close);
    }
  }
}

// Every half, and the values halfway to its neighbour and just either side.
__host__ __device__ uint64_t convert_halves(unsigned bits) {
  const double low = __builtin_bit_cast(_Float16, uint16_t(bits));
  const double middle = (low + double(__builtin_bit_cast(_Float16, uint16_t(bits + 1)))) / 2;
  if (middle != middle) return 0;
  const auto narrow = [](auto value) { return uint64_t(__builtin_bit_cast(uint16_t, _Float16(value))); };
  return narrow(float(middle)) | narrow(middle * (1 + 1e-12)) << 16 | narrow(middle * (1 - 1e-12)) << 32 |
         narrow(low * 3) << 48;
}

__global__ void halves(uint64_t* out) {
  out[blockIdx.x] = convert_halves(blockIdx.x);
}

void check_halves() {
  uint64_t* out = zeros<uint64_t>(65535);
  halves<<<65535, 1>>>(out);
  std::vector<uint64_t> expected;
  for (unsigned bits = 0; bits < 65535; ++bits) expected.push_back(convert_halves(bits));
  CHECK(to_host(out, 65535) == expected);
}

// Products that lie halfway between two doubles, or next to that, so that the least addend decides.
__host__ __device__ double fused(int i) {
  const double a = (1 + (i % 64) * 0x1p-26) * (i & 64 ? -1 : 1);
  const double b = 1 + (i / 128 % 8) * 0x1p-27;
  const double addends[] = {0, 0x1p-200, -0x1p-200, 0x1p-53, -1, 1e300, INFINITY, 0x1p-1074};
  return fma(a, b, addends[i / 1024]);
}

__global__ void fuses(double* out) { out[blockIdx.x] = fused(blockIdx.x); }

void check_fma() {
  double* out = zeros<double>(8192);
  fuses<<<8192, 1>>>(out);
  std::vector<double> expected;
  for (int i = 0; i < 8192; ++i) expected.push_back(fused(i));
  CHECK(to_host(out, 8192) == expected);
}

struct Shape {
  __device__ virtual int sides() const { return 0; }
};

struct Square : Shape {
  __device__ int sides() const override { return 4; }
};

__device__ __noinline__ int sides_of(const Shape& shape) { return shape.sides(); }
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void language(int n, int* out) {
  out[0] = sides_of(Square());
  out[1] = fibonacci(n);
  out[2] = (make_int2(1, 2) * n + make_int2(5, 5)).y;
  out[3] = __popc(n) + 10 * __clz(n) + 1000 * __ffs(n);
  new (&out[4]) int(char(200));
}

int main() {
  check_blocks();
  check_warps();
  check_mathematics(1e-6f);
  check_mathematics(4e-15);
  check_halves();
  check_fma();
  int* out = zeros<int>(5);
  language<<<1, 1>>>(10, out);
  CHECK(to_host(out, 5) == Ints{4, 55, 25, 2282, char(200)});
  return finish();
}
