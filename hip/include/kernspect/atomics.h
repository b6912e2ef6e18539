// HIP's atomic functions, as LLVM's atomic operations. The compiler's pass decides how each is carried out.
#pragma once

#include <stdint.h>

#include <type_traits>

namespace kernspect_detail {

// The value of an atomic function. Other types are left to overloads of the program's own.
template <class T>
using Atomic =
    std::enable_if_t<std::is_arithmetic_v<T> && sizeof(T) >= 2 && sizeof(T) <= 8, std::remove_cv_t<T>>;

// Clang has no builtin for these two, so the pass replaces calls of them.
template <class T>
__device__ T __kernspect_increment(volatile T* address, T limit, int order);
template <class T>
__device__ T __kernspect_decrement(volatile T* address, T limit, int order);

template <class T>
__device__ Atomic<T> exchange_atomically(T* address, Atomic<T> value, int) {
  Atomic<T> old;
  __atomic_exchange(address, &value, &old, __ATOMIC_RELAXED);
  return old;
}

}  // namespace kernspect_detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNSPECT_ATOMIC_NAMED(name, operation)                                                \
  template <class T>                                                                           \
  __device__ kernspect_detail::Atomic<T> name(T* address, kernspect_detail::Atomic<T> value) { \
    return operation(address, value, __ATOMIC_RELAXED);                                        \
  }
#define KERNSPECT_ATOMIC(name, operation) \
  KERNSPECT_ATOMIC_NAMED(name, operation) KERNSPECT_ATOMIC_NAMED(name##_system, operation)
// NOLINTEND(bugprone-macro-parentheses)

KERNSPECT_ATOMIC(atomicAdd, __atomic_fetch_add)
KERNSPECT_ATOMIC(atomicSub, __atomic_fetch_sub)
KERNSPECT_ATOMIC(atomicExch, kernspect_detail::exchange_atomically)
KERNSPECT_ATOMIC(atomicMin, __atomic_fetch_min)
KERNSPECT_ATOMIC(atomicMax, __atomic_fetch_max)
KERNSPECT_ATOMIC(atomicAnd, __atomic_fetch_and)
KERNSPECT_ATOMIC(atomicOr, __atomic_fetch_or)
KERNSPECT_ATOMIC(atomicXor, __atomic_fetch_xor)
KERNSPECT_ATOMIC(atomicInc, kernspect_detail::__kernspect_increment)
KERNSPECT_ATOMIC(atomicDec, kernspect_detail::__kernspect_decrement)
KERNSPECT_ATOMIC_NAMED(unsafeAtomicAdd, __atomic_fetch_add)
KERNSPECT_ATOMIC_NAMED(safeAtomicAdd, __atomic_fetch_add)
KERNSPECT_ATOMIC_NAMED(atomicAddNoRet, __atomic_fetch_add)
KERNSPECT_ATOMIC_NAMED(safeAtomicMin, __atomic_fetch_min)
KERNSPECT_ATOMIC_NAMED(safeAtomicMax, __atomic_fetch_max)
KERNSPECT_ATOMIC_NAMED(unsafeAtomicMin, __atomic_fetch_min)
KERNSPECT_ATOMIC_NAMED(unsafeAtomicMax, __atomic_fetch_max)
#undef KERNSPECT_ATOMIC
#undef KERNSPECT_ATOMIC_NAMED

// Floats are compared by their bits.
template <class T>
__device__ kernspect_detail::Atomic<T> atomicCAS(T* address, kernspect_detail::Atomic<T> expected,
                                                 kernspect_detail::Atomic<T> value) {
  using Bits =
      std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  const Bits old = __sync_val_compare_and_swap((Bits*)address, __builtin_bit_cast(Bits, expected),
                                               __builtin_bit_cast(Bits, value));
  return __builtin_bit_cast(kernspect_detail::Atomic<T>, old);
}

template <class T>
__device__ kernspect_detail::Atomic<T> atomicCAS_system(T* address, kernspect_detail::Atomic<T> expected,
                                                        kernspect_detail::Atomic<T> value) {
  return atomicCAS(address, expected, value);
}
