// Templates that the Clang plugin instantiates for each kernel, and finds by these names.
#pragma once

#include <type_traits>
#include <utility>

namespace kernspect_detail {

// One thread's own copy of an argument. As on any GPU it is made bit by bit, and is never destroyed.
template <class T>
class Argument {
 public:
  // A class that cannot go in registers is passed by address, which saves calling its constructor.
  using Passed = std::conditional_t<__is_trivially_relocatable(T), T, T*>;

  __device__ explicit Argument(const char* source) { __builtin_memcpy(bytes_, source, sizeof(T)); }

  __device__ decltype(auto) pass() {
    T* value = reinterpret_cast<T*>(bytes_);
    if constexpr (!__is_trivially_relocatable(T)) {
      return value;
    } else if constexpr (__is_trivially_constructible(T, const T&)) {
      return static_cast<const T&>(*value);
    } else {
      return static_cast<T&&>(*value);
    }
  }

 private:
  alignas(T) char bytes_[sizeof(T)];
};

// Arguments lie like the members of a struct.
template <class... Types>
constexpr size_t offset_of_argument(size_t index) {
  const size_t sizes[] = {sizeof(Types)...};
  const size_t alignments[] = {alignof(Types)...};
  size_t offset = 0;
  for (size_t i = 0; i < index; ++i)
    offset = (offset + sizes[i] + alignments[i + 1] - 1) / alignments[i + 1] * alignments[i + 1];
  return offset;
}

template <class... Types, size_t... Indices>
__device__ void call_with(void (*kernel)(Types...), [[maybe_unused]] const char* block,
                          std::index_sequence<Indices...>) {
  const auto call = reinterpret_cast<void (*)(typename Argument<Types>::Passed...)>(kernel);
  call(Argument<Types>(block + std::integral_constant<size_t, offset_of_argument<Types...>(Indices)>())
           .pass()...);
}

template <class... Types>
__device__ void call(void (*kernel)(Types...), const char* block) {
  call_with(kernel, block, std::index_sequence_for<Types...>());
}

}  // namespace kernspect_detail

template <class Function, Function* Kernel>
__device__ __attribute__((used, retain)) void kernspect_entry(const char* block) {
  kernspect_detail::call(Kernel, block);
}

// Debug information does not say whether a struct is packed, but the offset of `value` does.
template <class T>
struct kernspect_probe {
  char before;
  T value;
};

template <class T>
__device__ __attribute__((used)) size_t kernspect_use_probe(kernspect_probe<T>* probe) {
  return sizeof *probe;
}

// At global scope, records the alignment of a type for the DWARF reader and the LLVM pass.
#define KERNSPECT_PROBE(...) template __device__ size_t kernspect_use_probe(kernspect_probe<__VA_ARGS__>*)
