// The 16-bit floats, on the host and on the device. A plain C++ compiler builds the host's part.
// With an argument, every value is tried, and more pairs.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <algorithm>

#include "sweep.h"

// The reference knows nothing of bits and carries. It lists a format's values, and searches for neighbours.
class Format {
 public:
  Format(Kind kind, int fraction_bits) : kind_(kind) {
    for (int bits = 0; bits <= 0x8000 - (1 << fraction_bits); ++bits)
      values_.push_back(magnitude_of(bits, fraction_bits));
  }

  long double value(uint64_t bits) const { return value_of({bits, kind_}); }

  long double round(long double x, int mode = FE_TONEAREST) const {
    if (!std::isfinite(x)) return x;
    const long double size = std::fabs(x);
    const size_t below = std::upper_bound(values_.begin(), values_.end() - 1, size) - values_.begin() - 1;
    const long double middle = (values_[below] + values_[below + 1]) / 2;
    const bool is_raised = mode == FE_TONEAREST
                               ? size > middle || (size == middle && below % 2 == 1)
                               : mode == (x < 0 ? FE_DOWNWARD : FE_UPWARD) && size > values_[below];
    return std::copysign(value(below + is_raised), x);
  }

 private:
  Kind kind_;
  std::vector<long double> values_;  // of which the last is where the next power of two would be
};

const Format halfs(Kind::Half, 10), bfloat16s(Kind::Bfloat, 7);

// The exact value lies between its two directed roundings, and so does their mean, which is no 16-bit tie.
long double fused(volatile double a, volatile double b, volatile double c) {
  const auto work = [&] { return std::fma(a, b, c); };
  const long double low = in_mode(FE_DOWNWARD, work), high = in_mode(FE_UPWARD, work);
  return low == high ? work() : (low + high) / 2;
}

long double clamped(long double x) {
  return x > 0 ? std::fmin(x, 1) : 0;
}

#define A(F) F##s.value(in.a)
#define B(F) F##s.value(in.b)
#define C(F) F##s.value(in.c)

#define TO_INTEGERS(ending, mode, X, F)                        \
  X(__##F##2short##ending(a), as_integer<short>(A(F), mode))   \
  X(__##F##2uint##ending(a), as_integer<unsigned>(A(F), mode)) \
  X(__##F##2ll##ending(a), as_integer<long long>(A(F), mode))
#define UNARY(X, F)                               \
  EACH_MODE(TO_INTEGERS, X, F)                    \
  X(__##F##2float(a), A(F))                       \
  X(int(a), as_integer<int>(A(F), FE_TOWARDZERO)) \
  X(bool(a), A(F) != 0)                           \
  X(-a, -A(F))                                    \
  X(__habs(a), std::fabs(A(F)))                   \
  X(__hisnan(a), std::isnan(A(F)))                \
  X(__hisinf(a), std::isinf(A(F)))                \
  X(hsin(a), F##s.round(std::sin(A(F))))          \
  X(hcos(a), F##s.round(std::cos(A(F))))          \
  X(htanh(a), F##s.round(std::tanh(A(F))))        \
  X(hexp(a), F##s.round(std::exp(A(F))))          \
  X(hexp2(a), F##s.round(std::exp2(A(F))))        \
  X(hexp10(a), F##s.round(std::pow(10, A(F))))    \
  X(hlog(a), F##s.round(std::log(A(F))))          \
  X(hlog2(a), F##s.round(std::log2(A(F))))        \
  X(hlog10(a), F##s.round(std::log10(A(F))))      \
  X(hsqrt(a), F##s.round(std::sqrt(A(F))))        \
  X(hrsqrt(a), F##s.round(1 / std::sqrt(A(F))))   \
  X(hrcp(a), F##s.round(1 / A(F)))                \
  X(hceil(a), std::ceil(A(F)))                    \
  X(hfloor(a), std::floor(A(F)))                  \
  X(htrunc(a), std::trunc(A(F)))                  \
  X(hrint(a), std::rint(A(F)))

#define ARITHMETIC(X, F)            \
  X(a + b, F##s.round(A(F) + B(F))) \
  X(a - b, F##s.round(A(F) - B(F))) \
  X(a* b, F##s.round(A(F) * B(F)))  \
  X(a / b, F##s.round(A(F) / B(F))) \
  X(a <= b, A(F) <= B(F))           \
  X(a != b, A(F) != B(F))
#define TERNARY(X, F)                                                                            \
  ARITHMETIC(X, F)                                                                               \
  X(__hsub2({a, b}, {b, c}).y, F##s.round(B(F) - C(F)))                                          \
  X(__h2div({a, b}, {b, c}).x, F##s.round(A(F) / B(F)))                                          \
  X(__hmul_sat(a, b), clamped(F##s.round(A(F) * B(F))))                                          \
  X(__hfma(a, b, c), F##s.round(fused(A(F), B(F), C(F))))                                        \
  X(__hfma_sat(a, b, c), clamped(F##s.round(fused(A(F), B(F), C(F)))))                           \
  X(float(__hmax(a, b)) + 0, std::fmax(A(F), B(F)) + 0)                                          \
  X(float(__hmin_nan(a, b)) + 0, std::isunordered(A(F), B(F)) ? NAN : std::fmin(A(F), B(F)) + 0) \
  X(__hne(a, b), A(F) < B(F) || A(F) > B(F))                                                     \
  X(__hequ(a, b), A(F) == B(F) || std::isunordered(A(F), B(F)))                                  \
  X(__hgeu2({a, b}, {b, c}).y, B(F) >= C(F) || std::isunordered(B(F), C(F)))                     \
  X(__hblt2({a, b}, {b, c}), A(F) < B(F) && B(F) < C(F))

#define FROM_NUMBERS(ending, mode, X, F)                       \
  X(__float2##F##ending(f), F##s.round(f, mode))               \
  X(__int2##F##ending(int(in.c)), F##s.round(int(in.c), mode)) \
  X(__ll2##F##ending(in.c), F##s.round(int64_t(in.c), mode))   \
  X(__ull2##F##ending(in.c), F##s.round(in.c, mode))
#define NARROWING(X)                          \
  EACH_MODE(FROM_NUMBERS, X, half)            \
  EACH_MODE(FROM_NUMBERS, X, bfloat16)        \
  X(__half(d), halfs.round(d))                \
  X(__double2bfloat16(d), bfloat16s.round(d)) \
  X(hip_bfloat16(f), bfloat16s.round(f))      \
  X(hip_bfloat16(f, hip_bfloat16::truncate), bfloat16s.round(f, FE_TOWARDZERO))

#define HALF_UNARY(X) UNARY(X, half)
#define HALF_TERNARY(X) TERNARY(X, half)
#define BFLOAT_UNARY(X) UNARY(X, bfloat16)
#define BFLOAT_TERNARY(X) TERNARY(X, bfloat16)
#define OLDER_ARITHMETIC(X) ARITHMETIC(X, bfloat16)
#define OPERANDS(T) \
  [[maybe_unused]] const T a = from_bits<T>(in.a), b = from_bits<T>(in.b), c = from_bits<T>(in.c)
SWEEP(HalfUnary, __host__ __device__, HALF_UNARY, OPERANDS(__half));
SWEEP(HalfTernary, __host__ __device__, HALF_TERNARY, OPERANDS(__half));
SWEEP(BfloatUnary, __host__ __device__, BFLOAT_UNARY, OPERANDS(__hip_bfloat16));
SWEEP(BfloatTernary, __host__ __device__, BFLOAT_TERNARY, OPERANDS(__hip_bfloat16));
SWEEP(OlderArithmetic, __host__ __device__, OLDER_ARITHMETIC, OPERANDS(hip_bfloat16));
SWEEP(Narrowing, __host__ __device__, NARROWING, const float f = from_bits<float>(in.a);
      const double d = from_bits<double>(in.b));

template <class Sweep>
void sweep(const std::vector<Input>& inputs) {
#ifdef __HIP__
  sweep_on_device<Sweep>(inputs);
#else
  sweep_on_host<Sweep>(inputs);
#endif
}

void check_rounding(bool tries_all) {
  std::vector<Input> values;
  for (uint64_t bits = 0; bits < 0x10000; ++bits) {
    if (tries_all || bits % 31 == 0 || bits % 128 == 0) values.push_back({bits, 0, 0});
  }
  sweep<HalfUnary>(values);
  sweep<BfloatUnary>(values);
  const size_t count = tries_all ? 500'000 : 10'000;
  sweep<HalfTernary>(inputs_from(count, [] { return awkward_float(16, 10); }));
  const std::vector<Input> bfloats = inputs_from(count, [] { return awkward_float(16, 7); });
  sweep<BfloatTernary>(bfloats);
  sweep<OlderArithmetic>(bfloats);
  std::vector<Input> wide(count);
  for (Input& in : wide) in = {awkward_float(32, 23), awkward_float(64, 52), awkward_integer()};
  sweep<Narrowing>(wide);
}

static_assert(std::is_trivial_v<half2> && sizeof(half2) == 4 && alignof(half2) == 4 && alignof(half) == 2);
static_assert(std::is_trivial_v<__hip_bfloat162> && std::is_trivial_v<hip_bfloat16> &&
              float(half(0.5)) == 0.5F);

// A program's own definition takes the place of ours.
__host__ __device__ half2 __hmax2(half2, half2) {
  return {7, 7};
}

void check_pairs_and_operators() {
  const half2 p = __floats2half2_rn(1, 2), q = make_half2(3, 4.0);
  CHECK(__lows2half2(p, q) == half2(1, 3) && __highs2half2(p, q) == half2(2, 4) && p != half2(1, 3));
  CHECK(__lowhigh2highlow(p) == half2(2, 1) && __high2half2(p) == __half2half2(2) && __low2float(q) == 3);
  CHECK(__half22float2(p * q - p) == make_float2(2, 6) && __hmax2(p, q) == __float2half2_rn(7));
  CHECK(__bfloat1622float2(-__float22bfloat162_rn({1, 2}) / __bfloat162bfloat162(4)) ==
        make_float2(-0.25, -0.5));
  CHECK(__half_as_ushort(__hmin(HIPRT_ZERO_FP16, HIPRT_NEG_ZERO_FP16)) == 0x8000 &&
        __half2_raw(p).y == 0x4000);
  half h = 2048;
  CHECK(float(++h) == 2048 && float(h--) == 2048 && float(h) == 2047 && float(h /= 2) == 1023.5F);
  volatile half shared = h;
  shared = half(3);
  const half copy = shared;
  CHECK(float(copy) == 3);
  hip_bfloat16 older(1.5F);
  CHECK(older++ == 1.5F && older * 2.0F == 5.0F && !std::isnan(older) && (-older).data == 0xc020);
}

#ifdef __HIP__
__constant__ half2 offset = {0.5F, -1};

// Each format as a parameter and in buffers, with shuffles and atomics.
template <class One, class Two>
__global__ void accumulate(One factor, Two shift, const Two* pairs, One* out, Two* total) {
  __shared__ One count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  const Two pair = __shfl_xor(pairs[threadIdx.x], 1) + shift;
  out[threadIdx.x] = __hfma(factor, pair.x, __shfl_down(pair.y, 1));
  atomicAdd(&count, One(1));
  unsafeAtomicAdd(total, Two(float(offset.x), float(offset.y)));
  __syncthreads();
  if (threadIdx.x == 0) out[blockDim.x] = count;
}

template <class One, class Two>
void check_kernel() {
  std::vector<Two> pairs;
  for (int i = 0; i < 64; ++i) pairs.push_back({i, 2});
  One* out = zeros<One>(65);
  Two* total = zeros<Two>(1);
  accumulate<One, Two><<<1, 64>>>(0.5, {4, 1}, to_device(pairs), out, total);
  const std::vector<One> results = to_host(out, 65);
  for (int i = 0; i < 64; ++i) CHECK(float(results[i]) == 0.5F * ((i ^ 1) + 4) + 3);
  CHECK(float(results[64]) == 64 && to_host(total, 1)[0] == Two(32, -64));
}
#endif

int main(int count, char**) {
  check_rounding(count > 1);
  check_pairs_and_operators();
#ifdef __HIP__
  check_kernel<half, half2>();
  check_kernel<__hip_bfloat16, __hip_bfloat162>();
#endif
  return finish();
}
