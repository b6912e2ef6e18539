// One thread runs at a time and is never interrupted, so a plain read and write is atomic.
#pragma once

#include <type_traits>

#include "device_calls.h"

namespace kernspect_detail {

// The value of an atomic function. Other types are left to overloads of the program's own.
template <class T>
using Atomic = std::enable_if_t<std::is_arithmetic_v<T> && sizeof(T) >= 2 && sizeof(T) <= 8, T>;

}  // namespace kernspect_detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNSPECT_ATOMIC_NAMED(name, result)                                                   \
  template <class T>                                                                           \
  __device__ kernspect_detail::Atomic<T> name(T* address, kernspect_detail::Atomic<T> value) { \
    __kernspect_poll();                                                                        \
    const T old = *address;                                                                    \
    *address = (result);                                                                       \
    return old;                                                                                \
  }
#define KERNSPECT_ATOMIC(name, result) \
  KERNSPECT_ATOMIC_NAMED(name, result) KERNSPECT_ATOMIC_NAMED(name##_system, result)
// NOLINTEND(bugprone-macro-parentheses)

namespace kernspect_detail {

// Atomic integers wrap around, even signed ones.
template <class T>
__device__ T wrapping_add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(a, b, &a);
    return a;
  } else {
    return a + b;
  }
}

template <class T>
__device__ T wrapping_subtract(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_sub_overflow(a, b, &a);
    return a;
  } else {
    return a - b;
  }
}

}  // namespace kernspect_detail

KERNSPECT_ATOMIC(atomicAdd, kernspect_detail::wrapping_add(old, value))
KERNSPECT_ATOMIC(atomicSub, kernspect_detail::wrapping_subtract(old, value))
KERNSPECT_ATOMIC(atomicExch, value)
KERNSPECT_ATOMIC(atomicMin, value < old ? value : old)
KERNSPECT_ATOMIC(atomicMax, value > old ? value : old)
KERNSPECT_ATOMIC(atomicAnd, value& old)
KERNSPECT_ATOMIC(atomicOr, value | old)
KERNSPECT_ATOMIC(atomicXor, value ^ old)
KERNSPECT_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
KERNSPECT_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
KERNSPECT_ATOMIC_NAMED(unsafeAtomicAdd, old + value)
#undef KERNSPECT_ATOMIC
#undef KERNSPECT_ATOMIC_NAMED

// Floats are compared by their bits.
template <class T>
__device__ kernspect_detail::Atomic<T> atomicCAS(T* address, kernspect_detail::Atomic<T> expected,
                                                 kernspect_detail::Atomic<T> value) {
  __kernspect_poll();
  const T old = *address;
  if (__builtin_memcmp(&old, &expected, sizeof old) == 0) *address = value;
  return old;
}
