// Runs handlers with the host's vector instructions, in a library that must also run on a host without them.
//
// A handler is a plain loop over a warp, which the compiler vectorises. The templates here wrap it in a
// function for each instruction set. `gnu::target` names the set, and `gnu::flatten` inlines the whole
// handler, so that it is compiled for that set too. use_simd() chooses among the wrappers when an instruction
// is bound.
#pragma once

#include "exec/interpret/binder.hpp"
#include "exec/state/simd_level.hpp"

#if defined(__clang__)
#define KERNSPECT_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define KERNSPECT_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

namespace kernspect::exec {

#if defined(__x86_64__)
template <auto kRun>
[[gnu::target("avx2,fma,f16c,bmi,bmi2,popcnt"), gnu::flatten]] void run_with_avx2(const Op& op,
                                                                                  Block& block) {
  kRun(op, block);
}

template <auto kRun>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c,bmi,bmi2,popcnt"), gnu::flatten]] void
run_with_avx512(const Op& op, Block& block) {
  kRun(op, block);
}

template <class Run>
struct WithAvx2 : Run {
  [[gnu::target("avx2,fma,f16c,bmi,bmi2,popcnt"), gnu::flatten]] void operator()(const Op& op,
                                                                                 Block& block) const {
    Run::operator()(op, block);
  }
};

template <class Run>
struct WithAvx512 : Run {
  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c,bmi,bmi2,popcnt"), gnu::flatten]] void
  operator()(const Op& op, Block& block) const {
    Run::operator()(op, block);
  }
};
#endif

template <auto kRun, auto kRunWithAvx512 = kRun>
void use_simd(Binder& in) {
  using Plain = void (*)(const Op&, Block&);
  Plain best = simd_level() == SimdLevel::None ? nullptr : kRun;
#if defined(__x86_64__)
  if (simd_level() == SimdLevel::Avx2) best = run_with_avx2<kRun>;
  if (simd_level() == SimdLevel::Avx512) best = run_with_avx512<kRunWithAvx512>;
#endif
  if (best == nullptr) return;
  in.action.run = best;
  in.action.work = 1;
}

// The same choice for a handler that has state of its own.
template <class Run>
void use_simd(Binder& in, const Run& run) {
  if (simd_level() == SimdLevel::None) return;
  in.action.run = run;
#if defined(__x86_64__)
  if (simd_level() == SimdLevel::Avx2) in.action.run = WithAvx2<Run>{run};
  if (simd_level() == SimdLevel::Avx512) in.action.run = WithAvx512<Run>{run};
#endif
}

// Calls `run.operator()<kWords>()` in the best instruction set, with the number of words in one of its
// vectors.
#if defined(__x86_64__)
template <class Run>
[[gnu::target("avx2,fma,f16c,bmi,bmi2,popcnt"), gnu::flatten]] void call_with_avx2(const Run& run) {
  run.template operator()<8>();
}

template <class Run>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c,bmi,bmi2,popcnt"), gnu::flatten]] void
call_with_avx512(const Run& run) {
  run.template operator()<16>();
}
#endif

template <class Run>
void call_with_simd(const Run& run) {
#if defined(__x86_64__)
  static const SimdLevel kLevel = simd_level();
  if (kLevel == SimdLevel::Avx512) return call_with_avx512(run);
  if (kLevel == SimdLevel::Avx2) return call_with_avx2(run);
#endif
  run.template operator()<4>();
}

// What a row holds for values of type T.
template <class T>
using Held = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
constexpr bool holds(Slot slot) {
  return slot.width == (sizeof(T) == 8 ? Width::Long : Width::Word);
}

template <class T>
T from_held(Held<T> held) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(held);
  } else {
    return static_cast<T>(held);
  }
}

template <class T>
Held<T> to_held(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Held<T>>(value);
  } else {
    return static_cast<Held<T>>(value);
  }
}

template <class T>
inline constexpr std::array<T, kWarpSize> kLaneBits = [] {
  std::array<T, kWarpSize> bits{};
  for (uint32_t i = 0; i < kWarpSize; ++i) bits[i] = T{1} << i;
  return bits;
}();

// `a` for the lanes of `bits`, and `b` for the others, without a branch.
template <class T>
T select(uint32_t bits, size_t lane, T a, T b) {
  const T mask = (bits & kLaneBits<T>[lane]) != 0 ? ~T{0} : 0;
  return (a & mask) | (b & ~mask);
}

// Sets `out[i] = value(i)` for the lanes of `bits`. Rows never overlap unless they are the same row.
template <class T, class Value>
void write_warp(T* out, uint32_t bits, const Value& value) {
  if (bits == kWholeWarp) {
    KERNSPECT_INDEPENDENT_LANES
    for (size_t i = 0; i < kWarpSize; ++i) out[i] = value(i);
  } else {
    KERNSPECT_INDEPENDENT_LANES
    for (size_t i = 0; i < kWarpSize; ++i) out[i] = select<T>(bits, i, value(i), out[i]);
  }
}

}  // namespace kernspect::exec
