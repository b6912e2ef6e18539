// The parts of the C library, other than mathematics, that a kernel can call.
#pragma once

#pragma clang system_header  // or, under -I, Clang warns that the forms of `new` are inline

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <type_traits>

#include "device_calls.h"

// The heap, in hip/device/heap.cpp. An allocation gives null if there is no room.
extern "C" __device__ void* __kernspect_allocate(size_t size, size_t alignment);
extern "C" __device__ void __kernspect_release(void* pointer);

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

__device__ inline void* malloc(size_t size) {
  return __kernspect_allocate(size, 1);
}
__device__ inline void free(void* pointer) {
  __kernspect_release(pointer);
}

// A kernel has no exceptions, so every `new` gives null when the heap is full, and then constructs nothing.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNSPECT_HEAP_OPERATORS(allocate, release)                                                 \
  __device__ inline void* allocate(size_t size) {                                                   \
    return __kernspect_allocate(size, 1);                                                           \
  }                                                                                                 \
  __device__ inline void* allocate(size_t size, const std::nothrow_t&) noexcept {                   \
    return __kernspect_allocate(size, 1);                                                           \
  }                                                                                                 \
  __device__ inline void* allocate(size_t size, std::align_val_t alignment) {                       \
    return __kernspect_allocate(size, static_cast<size_t>(alignment));                              \
  }                                                                                                 \
  __device__ inline void* allocate(size_t size, std::align_val_t alignment,                         \
                                   const std::nothrow_t&) noexcept {                                \
    return __kernspect_allocate(size, static_cast<size_t>(alignment));                              \
  }                                                                                                 \
  __device__ inline void release(void* pointer) noexcept {                                          \
    __kernspect_release(pointer);                                                                   \
  }                                                                                                 \
  __device__ inline void release(void* pointer, size_t) noexcept {                                  \
    __kernspect_release(pointer);                                                                   \
  }                                                                                                 \
  __device__ inline void release(void* pointer, const std::nothrow_t&) noexcept {                   \
    __kernspect_release(pointer);                                                                   \
  }                                                                                                 \
  __device__ inline void release(void* pointer, std::align_val_t) noexcept {                        \
    __kernspect_release(pointer);                                                                   \
  }                                                                                                 \
  __device__ inline void release(void* pointer, size_t, std::align_val_t) noexcept {                \
    __kernspect_release(pointer);                                                                   \
  }                                                                                                 \
  __device__ inline void release(void* pointer, std::align_val_t, const std::nothrow_t&) noexcept { \
    __kernspect_release(pointer);                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
KERNSPECT_HEAP_OPERATORS(operator new, operator delete)
KERNSPECT_HEAP_OPERATORS(operator new[], operator delete[])
#undef KERNSPECT_HEAP_OPERATORS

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
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
}  // namespace std
