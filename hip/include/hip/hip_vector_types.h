// float4 and its relatives.
#pragma once

// Their members and operators are constexpr, which makes them callable on both sides.
template <class T, unsigned Count>
struct HIP_vector_type;

template <class T>
struct HIP_vector_type<T, 1> {
  T x;
};

template <class T>
struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> {
  T x, y;
};

template <class T>
struct HIP_vector_type<T, 3> {
  T x, y, z;
};

template <class T>
struct alignas(4 * sizeof(T)) HIP_vector_type<T, 4> {
  T x, y, z, w;
};

namespace kernspect_detail {

template <class T>
struct Identity {
  using Type = T;
};

// For a parameter that is converted to T, and takes no part in deducing it.
template <class T>
using Converted = typename Identity<T>::Type;

template <class T, unsigned Count, class Operation>
constexpr HIP_vector_type<T, Count> combine(HIP_vector_type<T, Count> a, HIP_vector_type<T, Count> b,
                                            Operation operation) {
  a.x = operation(a.x, b.x);
  if constexpr (Count > 1) a.y = operation(a.y, b.y);
  if constexpr (Count > 2) a.z = operation(a.z, b.z);
  if constexpr (Count > 3) a.w = operation(a.w, b.w);
  return a;
}

template <class T, unsigned Count>
constexpr HIP_vector_type<T, Count> repeat(T value) {
  return combine(HIP_vector_type<T, Count>{}, {}, [value](T, T) { return value; });
}

}  // namespace kernspect_detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and types
#define KERNSPECT_VECTOR_OPERATOR(op)                                                                      \
  template <class T, unsigned N>                                                                           \
  constexpr HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, HIP_vector_type<T, N> b) {          \
    return kernspect_detail::combine(a, b, [](T left, T right) { return static_cast<T>(left op right); }); \
  }                                                                                                        \
  template <class T, unsigned N>                                                                           \
  constexpr HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, kernspect_detail::Converted<T> b) { \
    return a op kernspect_detail::repeat<T, N>(b);                                                         \
  }                                                                                                        \
  template <class T, unsigned N>                                                                           \
  constexpr HIP_vector_type<T, N> operator op(kernspect_detail::Converted<T> a, HIP_vector_type<T, N> b) { \
    return kernspect_detail::repeat<T, N>(a) op b;                                                         \
  }                                                                                                        \
  template <class T, unsigned N, class Other>                                                              \
  constexpr HIP_vector_type<T, N>& operator op##=(HIP_vector_type<T, N>& a, Other b) {                     \
    return a = a op b;                                                                                     \
  }

KERNSPECT_VECTOR_OPERATOR(+)
KERNSPECT_VECTOR_OPERATOR(-)
KERNSPECT_VECTOR_OPERATOR(*)
KERNSPECT_VECTOR_OPERATOR(/)
#undef KERNSPECT_VECTOR_OPERATOR

#define KERNSPECT_VECTOR_TYPES(name, T)                  \
  using name##1 = HIP_vector_type<T, 1>;                 \
  using name##2 = HIP_vector_type<T, 2>;                 \
  using name##3 = HIP_vector_type<T, 3>;                 \
  using name##4 = HIP_vector_type<T, 4>;                 \
  constexpr name##1 make_##name##1(T x) {                \
    return {x};                                          \
  }                                                      \
  constexpr name##2 make_##name##2(T x, T y) {           \
    return {x, y};                                       \
  }                                                      \
  constexpr name##3 make_##name##3(T x, T y, T z) {      \
    return {x, y, z};                                    \
  }                                                      \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { \
    return {x, y, z, w};                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

KERNSPECT_VECTOR_TYPES(char, char)
KERNSPECT_VECTOR_TYPES(uchar, unsigned char)
KERNSPECT_VECTOR_TYPES(short, short)
KERNSPECT_VECTOR_TYPES(ushort, unsigned short)
KERNSPECT_VECTOR_TYPES(int, int)
KERNSPECT_VECTOR_TYPES(uint, unsigned)
KERNSPECT_VECTOR_TYPES(long, long)
KERNSPECT_VECTOR_TYPES(ulong, unsigned long)
KERNSPECT_VECTOR_TYPES(longlong, long long)
KERNSPECT_VECTOR_TYPES(ulonglong, unsigned long long)
KERNSPECT_VECTOR_TYPES(float, float)
KERNSPECT_VECTOR_TYPES(double, double)
#undef KERNSPECT_VECTOR_TYPES
