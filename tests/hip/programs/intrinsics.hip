// Intrinsics, mathematics, complex numbers and vectors. With an argument, many more values are tried.
#include <hip/hip_complex.h>
#include <hip/hip_math_constants.h>

#include <bitset>
#include <complex>

#include "sweep.h"

using Long = long double;

// The references for integers go bit by bit, or use a type in which nothing overflows.
uint64_t field(uint64_t bits, unsigned first, unsigned count) {
  uint64_t result = 0;
  for (unsigned i = 0; i < count && first + i < 64; ++i) result |= (bits >> (first + i) & 1) << i;
  return result;
}

uint64_t upper_product(uint64_t a, uint64_t b, bool is_signed) {
  const auto widened = [=](uint64_t x) { return is_signed ? _BitInt(128){int64_t(x)} : _BitInt(128){x}; };
  return (static_cast<unsigned _BitInt(128)>(widened(a)) * widened(b)) >> 64;
}

uint32_t permuted(uint64_t bytes, unsigned selector) {
  unsigned char from[8], to[4];
  std::memcpy(from, &bytes, 8);
  for (int i = 0; i < 4; ++i) to[i] = from[field(selector, 4 * i, 3)];
  return to[0] | to[1] << 8 | to[2] << 16 | to[3] << 24;
}

int nth_set_bit(uint32_t mask, int base, int offset) {
  std::vector<int> found;
  for (int bit = 0; bit < 32; ++bit) {
    if (mask >> bit & 1 && (offset == 0 ? bit == base : offset > 0 ? bit >= base : bit <= base))
      found.push_back(bit);
  }
  if (std::max(std::abs(offset), 1) > int(found.size())) return -1;
  return offset < 0 ? found.end()[offset] : found[std::max(offset, 1) - 1];
}

#define BOTH (uint64_t{v} << 32 | u)
#define INTEGERS(X)                                                                                  \
  X(__popcll(in.a), std::bitset<64>(in.a).count())                                                   \
  X(__clz(i), u == 0 ? 32 : 31 - std::ilogb(Long(u)))                                                \
  X(__fns32(u, v % 32, int(w % 9) - 4), nth_set_bit(u, v % 32, int(w % 9) - 4))                      \
  X(__byte_perm(u, v, w), permuted(BOTH, w))                                                         \
  X(__funnelshift_l(u, v, w), field(BOTH, 32 - w % 32, 32))                                          \
  X(__funnelshift_r(u, v, w), field(BOTH, w % 32, 32))                                               \
  X(__funnelshift_lc(u, v, w % 40), field(BOTH, 32 - std::min(w % 40, 32U), 32))                     \
  X(__funnelshift_rc(u, v, w % 40), field(BOTH, std::min(w % 40, 32U), 32))                          \
  X(__bitextract_u32(u, v, w), field(u, v % 32, w % 32))                                             \
  X(__bitextract_u64(in.a, v, w), field(in.a, v % 64, w % 64))                                       \
  X(__bitinsert_u32(u, v, 8, w % 24), u - (field(u, 8, w % 24) << 8) + (field(v, 0, w % 24) << 8))   \
  X(__mul24(i, j), int((int64_t(in.a << 40) >> 40) * (int64_t(in.b << 40) >> 40)))                   \
  X(__umul24(u, v), unsigned(field(u, 0, 24) * field(v, 0, 24)))                                     \
  X(__mul64hi(in.a, in.b), int64_t(upper_product(in.a, in.b, true)))                                 \
  X(__umul64hi(in.a, in.b), upper_product(in.a, in.b, false))                                        \
  X(__hadd(i, j), std::floor((Long(i) + j) / 2))                                                     \
  X(__rhadd(i, j), std::ceil((Long(i) + j) / 2))                                                     \
  X(__uhadd(u, v), std::floor((Long(u) + v) / 2))                                                    \
  X(__urhadd(u, v), std::ceil((Long(u) + v) / 2))                                                    \
  X(__sad(i, j, w), unsigned(std::abs(int64_t{i} - j) + w))                                          \
  X(__usad(u, v, w), unsigned(std::abs(int64_t{u} - v) + w))                                         \
  X(__double2hiint(__hiloint2double(i, j)) - __double2loint(__hiloint2double(i, j)) * 3U, u - 3 * v) \
  EACH_MODE(FROM_INTEGERS, X)
#define FROM_INTEGER(X, function, mode, Real, value) \
  X(function(value), in_mode(mode, [&] {             \
      const volatile Long exact = value;             \
      return Real(exact);                            \
    }))
#define FROM_INTEGERS(ending, mode, X)                    \
  FROM_INTEGER(X, __int2float##ending, mode, float, i)    \
  FROM_INTEGER(X, __ull2float##ending, mode, float, in.a) \
  FROM_INTEGER(X, __ll2double##ending, mode, double, int64_t(in.a))
SWEEP(Integers, __device__, INTEGERS, const unsigned u = in.a, v = in.b, w = in.c; const int i = u, j = v);

// The host's own arithmetic, in each of its rounding modes, is the reference for the directed functions.
#define DIRECTED(ending, mode, X, Real, prefix, fused)                        \
  X(prefix##add##ending(a, b), in_mode(mode, [&] { return a + b; }))          \
  X(prefix##sub##ending(a, b), in_mode(mode, [&] { return a - b; }))          \
  X(prefix##mul##ending(a, b), in_mode(mode, [&] { return a * b; }))          \
  X(prefix##div##ending(a, b), in_mode(mode, [&] { return a / b; }))          \
  X(prefix##sqrt##ending(a), in_mode(mode, [&] { return std::sqrt(a); }))     \
  X(fused##ending(a, b, c), in_mode(mode, [&] { return std::fma(a, b, c); })) \
  X(__##Real##2int##ending(a), as_integer<int>(a, mode))                      \
  X(__##Real##2ull##ending(a), as_integer<uint64_t>(a, mode))
#define TO_FLOAT(ending, mode, X) X(__double2float##ending(a), in_mode(mode, [&] { return float(a); }))
#define FLOATS(X)                                              \
  EACH_MODE(DIRECTED, X, float, __f, __fmaf)                   \
  X(__fadd_rn(__fmul_rn(a, b), c), in_mode(FE_TONEAREST, [&] { \
      const volatile float product = a * b;                    \
      return product + c;                                      \
    }))                                                        \
  X(__frsqrt_rn(a), 1 / std::sqrt(Long(a)))
#define DOUBLES(X) EACH_MODE(DIRECTED, X, double, __d, __fma) EACH_MODE(TO_FLOAT, X)
#define OPERANDS(T) \
  [[maybe_unused]] const volatile T a = from_bits<T>(in.a), b = from_bits<T>(in.b), c = from_bits<T>(in.c)
SWEEP(Floats, __device__, FLOATS, OPERANDS(float));
SWEEP(Doubles, __device__, DOUBLES, OPERANDS(double));

// The references for mathematics are the host's functions of long doubles, which bisection inverts.
const Long kPi = std::acos(-1.0L);

Long sine_of_pi(Long x) {
  const Long near_zero = x - std::rint(x);
  return std::sin(kPi * near_zero) * (std::fmod(std::rint(x), 2) == 0 ? 1 : -1);
}

Long cosine_of_pi(Long x) {
  return sine_of_pi(0.5 - std::fabs(std::fmod(x, 2)));
}

template <class Rising>
Long solve(Rising function, Long y) {
  Long low = 0x1p-1100L, high = 30;
  for (int i = 0; i < 80; ++i) {
    const Long middle = std::sqrt(low * high);
    (function(middle) < y ? low : high) = middle;
  }
  return low;
}

Long inverse_erfc(Long y) {
  if (!(y >= 0 && y <= 2)) return NAN;
  if (y >= 1) return y == 1 ? 0 : -inverse_erfc(2 - y);
  if (y > 0.5) return solve([](Long x) { return std::erf(x); }, 1 - y);
  return y == 0 ? INFINITY : solve([](Long x) { return -std::erfc(x); }, -y);
}

Long inverse_erf(Long y) {
  const Long size = std::fabs(y);
  return std::copysign(size < 0.5 ? solve([](Long x) { return std::erf(x); }, size) : inverse_erfc(1 - size),
                       y);
}

Long scaled_erfc(Long x) {
  if (x < 100) return x < -30 ? INFINITY : std::exp(x * x) * (1 + std::fma(x, x, -(x * x))) * std::erfc(x);
  Long fraction = x;  // Laplace's continued fraction
  for (int k = 20; k > 0; --k) fraction = x + k / 2.0L / fraction;
  return 1 / (fraction * std::sqrt(kPi));
}

Long bessel_i(int order, Long x) {
  const Long size = std::fabs(x);
  const Long value = std::isnan(x)  ? x
                     : size > 800   ? INFINITY
                     : size < 1e-12 ? std::pow(size / 2, order)
                                    : std::cyl_bessel_il(order, size);
  return order == 0 ? value : std::copysign(value, x);
}

Long length(Long x, Long y, Long z) {
  return std::hypot(std::hypot(x, y), z);
}

#define SPECIAL(X, f)                                                  \
  X(sinpi##f(a), sine_of_pi(a), 2)                                     \
  X(cospi##f(a), cosine_of_pi(a), 2)                                   \
  X(rsqrt##f(a), 1 / std::sqrt(Long(a)), 2)                            \
  X(rcbrt##f(a), 1 / std::cbrt(Long(a)), 4)                            \
  X(norm3d##f(a, b, c), length(a, b, c), 2)                            \
  X(erfinv##f(a), inverse_erf(a), 4)                                   \
  X(erfcinv##f(a), inverse_erfc(a), 4)                                 \
  X(normcdfinv##f(a), -std::sqrt(2.0L) * inverse_erfc(2 * Long(a)), 4) \
  X(erfcx##f(a), scaled_erfc(a), 4)                                    \
  X(normcdf##f(a), std::erfc(-a / std::sqrt(2.0L)) / 2, 8)             \
  X(cyl_bessel_i0##f(a), bessel_i(0, a), 8)                            \
  X(cyl_bessel_i1##f(a), bessel_i(1, a), 8)
#define SPECIAL_FLOATS(X) SPECIAL(X, f)
#define SPECIAL_DOUBLES(X) SPECIAL(X, )
SWEEP(SpecialFloats, __device__, SPECIAL_FLOATS, OPERANDS(float));
SWEEP(SpecialDoubles, __device__, SPECIAL_DOUBLES, OPERANDS(double));

// The C library's functions, of which the first must be exact.
#define EXACT(X, name) X(std::name(a), std::name(a))
#define EXACT_2(X, name) X(std::name(a, b), std::name(a, b))
#define CLOSE(X, name, ulps) X(std::name(a), std::name(Long(a)), ulps)
#define STANDARD(X)                                                                                          \
  EXACT(X, ceil)                                                                                             \
  EXACT(X, floor)                                                                                            \
  EXACT(X, trunc)                                                                                            \
  EXACT(X, round)                                                                                            \
  EXACT(X, rint)                                                                                             \
  EXACT(X, nearbyint)                                                                                        \
  EXACT(X, logb)                                                                                             \
  EXACT_2(X, fmod) EXACT_2(X, remainder) EXACT_2(X, fdim) EXACT_2(X, nextafter)                              \
      X(std::fmax(a, b) + 0, std::fmax(Long(a), Long(b)) + 0) X(std::fmin(a, b) + 0,                         \
                                                                std::fmin(Long(a), Long(b)) + 0)             \
          X(std::ldexp(a, int(in.b % 2400) - 1200), std::ldexp(Long(a), int(in.b % 2400) - 1200)) X(         \
              std::fabs(a) < 1e18 ? std::llround(a) : 0, std::fabs(a) < 1e18 ? std::round(a) : 0)            \
              X(std::fabs(a) < 1e18 ? std::llrint(a) : 0, std::fabs(a) < 1e18 ? std::rint(a) : 0) X(         \
                  std::fabs(a) < 2e9 ? std::lround(a) : 0, std::fabs(a) < 2e9 ? std::round(a) : 0)           \
                  X(std::fabs(a) < 2e9 ? std::lrint(a) : 0, std::fabs(a) < 2e9 ? std::rint(a) : 0) X(        \
                      std::isfinite(a) && a != 0 ? std::ilogb(a) : 0,                                        \
                      std::isfinite(a) && a != 0 ? std::logb(a) : 0)                                         \
                      X(parts_of(+a, +b).x, parts_of(+a, +b).x) X(parts_of(+a, +b).y, parts_of(+a, +b).y) X( \
                          parts_of(+a, +b).z, parts_of(+a, +b).z) X(parts_of(+a, +b).w, parts_of(+a, +b).w)  \
                          CLOSE(X, sin, 2) CLOSE(X, cos, 2) CLOSE(X, tan, 2) CLOSE(X, asin, 2) CLOSE(        \
                              X, acos, 2) CLOSE(X, atan, 2) CLOSE(X, sinh, 3)                                \
                              CLOSE(X, cosh, 3) CLOSE(X, tanh, 3)                                            \
                                  CLOSE(X, asinh, 3) CLOSE(X, acosh, 3) CLOSE(X, atanh, 3) CLOSE(X, exp, 2)  \
                                      CLOSE(X, exp2, 2) CLOSE(X, expm1, 2) CLOSE(X, log, 2)                  \
                                          CLOSE(X, log2, 2) CLOSE(X, log10, 2) CLOSE(X, log1p, 2)            \
                                              CLOSE(X, cbrt, 4) CLOSE(X, erf, 2) CLOSE(X, erfc, 4) CLOSE(    \
                                                  X, tgamma, 16) X(std::lgamma(std::fabs(a)),                \
                                                                   std::lgamma(std::fabs(Long(a))), 4)       \
                                                  X(std::pow(a, b), std::pow(Long(a), Long(b)), 2) X(        \
                                                      std::hypot(a, b), std::hypot(Long(a), Long(b)), 2)     \
                                                      X(std::atan2(a, b), std::atan2(Long(a), Long(b)), 2)

template <class Real>
__host__ __device__ HIP_vector_type<Real, 4> parts_of(Real a, Real b) {
  int exponent = 0;
  Real whole = 0;
  const Real fraction = std::modf(a, &whole);
  return {fraction, whole, std::frexp(a, &exponent), std::remquo(a, b, &exponent)};
}

SWEEP(StandardFloats, __device__, STANDARD, OPERANDS(float));
SWEEP(StandardDoubles, __device__, STANDARD, OPERANDS(double));

// The same source runs on both sides, so the host's C++ library is the reference.
template <class Real>
__host__ __device__ void use_library(std::complex<Real> z, Real x, std::complex<Real>* out) {
  int quotient = 0;
  const std::complex<Real> results[] = {
      z * z / (z + x),
      std::exp(z),
      std::sqrt(z),
      std::log(z),
      std::sin(z),
      std::pow(z, 3),
      std::pow(z, x),
      std::polar(x, x),
      {std::abs(z), std::arg(z)},
      std::norm(z) * std::conj(z),
      Real(std::pow(x, 3) + std::fmax(1, x) + std::atan2(1, 2) + std::sqrt(2)),
      {std::remquo(x * 9, Real(2), &quotient), Real(quotient % 8)},
      Real(j0(double(x)) + y1f(x) + jn(2, double(x))),
      Real(std::isnan(nanf("")) + std::isfinite(x) + std::signbit(-x) + std::lgamma(x + 3))};
  for (const std::complex<Real>& result : results) *out++ = result;
}

template <class Real>
__global__ void use_library_on_device(std::complex<Real> z, Real x, std::complex<Real>* out) {
  use_library(z, x, out);
}

template <class Real>
void check_library() {
  constexpr int kCount = 14;
  std::complex<Real> expected[kCount], *out = zeros<std::complex<Real>>(kCount);
  use_library<Real>({0.75, -1.5}, 1.25, expected);
  use_library_on_device<Real><<<1, 1>>>({0.75, -1.5}, 1.25, out);
  const auto actual = to_host(out, kCount);
  for (int i = 0; i < kCount; ++i) CHECK(std::abs(actual[i] - expected[i]) < 1e-6 * std::abs(expected[i]));
}

__global__ void use_hip_complex(hipFloatComplex z, hipDoubleComplex* out) {
  const hipDoubleComplex wide = hipComplexFloatToDouble(z);
  out[0] = hipComplexFloatToDouble(hipCmulf(z, make_hipFloatComplex(2, 1)));
  out[1] = hipCfma(wide, hipConj(wide), make_hipDoubleComplex(hipCabs(wide), hipCsqabsf(z)));
  out[2] =
      hipCdivf(hipCmulf(z, {0, 0x1p100F}), make_hipComplex(0x1p101F, 0x1p101F));  // whose squares overflow
  out[3] = hipCsub(hipCadd(wide, wide), {hipCimag(wide), hipCrealf(z)});
}

__constant__ int4 ones = {1U, 1.0, '\1', 1L};

__global__ void use_vectors(int4 v, float2 p, int4* out) {
  int4 counted = v;
  counted[2] += 10;
  out[0] = -v % 3 + (v << 2 | 1);
  out[1] = counted++;
  out[2] = ~counted ^ ones;
  out[3] = int4(int2(p * 2).y, v == int4(1, 2, 3, 4), v != 1, __HIP_ARCH_HAS_WARP_BALLOT__);
}

static_assert(std::is_trivial_v<float4> && alignof(float4) == 16 && sizeof(char3) == 3);

void check_complex_and_vectors() {
  double2* numbers = zeros<double2>(4);
  use_hip_complex<<<1, 1>>>({3, 4}, numbers);
  CHECK(to_host(numbers, 4) == std::vector<double2>{{2, 11}, {30, 25}, {-0.25, 1.75}, {2, 5}});
  int4* vectors = zeros<int4>(4);
  use_vectors<<<1, 1>>>({1, 2, 3, 4}, {0, 1.75}, vectors);
  CHECK(to_host(vectors, 4) ==
        std::vector<int4>{{4, 7, 13, 16}, {1, 2, 13, 4}, {-4, -3, -16, -5}, {3, 1, 1, 1}});
  CHECK(int2(1, 2) != int2(1, 3) && int2(1, 2) != int2(0, 2));
  CHECK(HIP_PI == M_PI && HIP_L2E_F == float(M_LOG2E) && HIP_SQRT_HALF == M_SQRT1_2 &&
        Long(HIP_PI_HI) + HIP_PI_LO == kPi);
}

// C leaves open what its functions do with a signalling NaN.
template <class Real>
uint64_t quiet_float() {
  constexpr int kFraction = std::numeric_limits<Real>::digits - 1;
  const uint64_t bits = awkward_float(8 * sizeof(Real), kFraction);
  return bits | uint64_t{std::isnan(from_bits<Real>(bits))} << (kFraction - 1);
}

int main(int arguments, char**) {
  const size_t count = arguments > 1 ? 100'000 : 4'000;
  sweep_on_device<Integers>(inputs_from(count, awkward_integer));
  const auto floats = quiet_float<float>;
  const auto doubles = quiet_float<double>;
  sweep_on_device<Floats>(inputs_from(count, floats));
  sweep_on_device<Doubles>(inputs_from(count, doubles));
  sweep_on_device<SpecialFloats>(inputs_from(count / 8, floats));
  sweep_on_device<SpecialDoubles>(inputs_from(count / 8, doubles));
  sweep_on_device<StandardFloats>(inputs_from(count / 4, floats));
  sweep_on_device<StandardDoubles>(inputs_from(count / 4, doubles));
  check_library<float>();
  check_library<double>();
  check_complex_and_vectors();
  return finish();
}
