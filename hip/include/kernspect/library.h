// The parts of the C library, other than mathematics, that a kernel can call.
#pragma once

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <type_traits>

#include "device_calls.h"

namespace kernspect_detail {

template <class T>
__device__ PrintedValue to_printed(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return {PrintedKind::Pointer, reinterpret_cast<uintptr_t>(value)};
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return {PrintedKind::Integer, static_cast<uint64_t>(value)};
  } else {
    static_assert(!std::is_class_v<T>, "printf takes numbers and pointers");
    return {PrintedKind::Real, __builtin_bit_cast(uint64_t, static_cast<double>(value))};
  }
}

}  // namespace kernspect_detail

// Each value goes to the host with its type, so "%ld" prints an int64_t even where a long has 32 bits.
// As on other GPUs, it returns the number of values.
template <class... Types>
__device__ int printf(const char* format, Types... values) {
  const kernspect_detail::PrintedValue printed[] = {kernspect_detail::to_printed(values)..., {}};
  __kernspect_print(format, printed, sizeof...(values));
  return sizeof...(values);
}

[[noreturn]] __device__ inline void __assert_fail(const char* condition, const char* file, unsigned line,
                                                  const char*) {
  __kernspect_fail_assertion(condition, file, line);
}

[[noreturn]] __device__ inline void abort() {
  __kernspect_trap();
}

__device__ inline void* memcpy(void* to, const void* from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
__device__ inline void* memset(void* to, int byte, size_t size) {
  return __builtin_memset(to, byte, size);
}

// The device has no heap, so this is its only `new`.
__device__ inline void* operator new(size_t, void* place) noexcept {
  return place;
}
__device__ inline void* operator new[](size_t, void* place) noexcept {
  return place;
}
__device__ inline void operator delete(void*, void*) noexcept {}
__device__ inline void operator delete[](void*, void*) noexcept {}

template <class T>
__device__ T __ldg(const T* address) {
  return *address;
}

namespace std {
using ::abort;
using ::memcpy;
using ::memset;
using ::printf;
}  // namespace std
