// float4 and its relatives.
#pragma once

#include <type_traits>

// As in HIP, a vector is made from one value for each element, from one value for all, or from a vector of
// another element type. Its members and operators are constexpr, which makes them callable on both sides.
template <class T, unsigned Count>
struct HIP_vector_type;

namespace kernspect_detail {

// The library's trait calls functions of the host, which Clang refuses in a device variable's initialiser.
template <class T, class... Values>
#ifdef __HIP__
using IfConvertible = std::enable_if_t<(__is_convertible(Values, T) && ...), bool>;
#else
using IfConvertible = std::enable_if_t<(std::is_convertible_v<Values, T> && ...), bool>;
#endif

template <unsigned Count, class Vector>
constexpr auto& element(Vector& vector, unsigned index) {
  if constexpr (Count > 3) {
    if (index == 3) return vector.w;
  }
  if constexpr (Count > 2) {
    if (index == 2) return vector.z;
  }
  if constexpr (Count > 1) {
    if (index == 1) return vector.y;
  }
  return vector.x;
}

}  // namespace kernspect_detail

#define KERNSPECT_VECTOR_INDEX                                                 \
  constexpr T& operator[](unsigned index) {                                    \
    return kernspect_detail::element<sizeof(*this) / sizeof(T)>(*this, index); \
  }                                                                            \
  constexpr const T& operator[](unsigned index) const {                        \
    return kernspect_detail::element<sizeof(*this) / sizeof(T)>(*this, index); \
  }

template <class T>
struct HIP_vector_type<T, 1> {
  T x;

  HIP_vector_type() = default;
  template <class X, kernspect_detail::IfConvertible<T, X> = true>
  constexpr HIP_vector_type(X x_value) : x(static_cast<T>(x_value)) {}
  template <class U>
  constexpr HIP_vector_type(const HIP_vector_type<U, 1>& other) : HIP_vector_type(other.x) {}
  KERNSPECT_VECTOR_INDEX
};

template <class T>
struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> {
  T x, y;

  HIP_vector_type() = default;
  template <class All, kernspect_detail::IfConvertible<T, All> = true>
  constexpr explicit HIP_vector_type(All all) : HIP_vector_type(all, all) {}
  template <class X, class Y, kernspect_detail::IfConvertible<T, X, Y> = true>
  constexpr HIP_vector_type(X x_value, Y y_value) : x(static_cast<T>(x_value)), y(static_cast<T>(y_value)) {}
  template <class U>
  constexpr HIP_vector_type(const HIP_vector_type<U, 2>& other) : HIP_vector_type(other.x, other.y) {}
  KERNSPECT_VECTOR_INDEX
};

template <class T>
struct HIP_vector_type<T, 3> {
  T x, y, z;

  HIP_vector_type() = default;
  template <class All, kernspect_detail::IfConvertible<T, All> = true>
  constexpr explicit HIP_vector_type(All all) : HIP_vector_type(all, all, all) {}
  template <class X, class Y, class Z, kernspect_detail::IfConvertible<T, X, Y, Z> = true>
  constexpr HIP_vector_type(X x_value, Y y_value, Z z_value)
      : x(static_cast<T>(x_value)), y(static_cast<T>(y_value)), z(static_cast<T>(z_value)) {}
  template <class U>
  constexpr HIP_vector_type(const HIP_vector_type<U, 3>& other)
      : HIP_vector_type(other.x, other.y, other.z) {}
  KERNSPECT_VECTOR_INDEX
};

template <class T>
struct alignas(4 * sizeof(T)) HIP_vector_type<T, 4> {
  T x, y, z, w;

  HIP_vector_type() = default;
  template <class All, kernspect_detail::IfConvertible<T, All> = true>
  constexpr explicit HIP_vector_type(All all) : HIP_vector_type(all, all, all, all) {}
  template <class X, class Y, class Z, class W, kernspect_detail::IfConvertible<T, X, Y, Z, W> = true>
  constexpr HIP_vector_type(X x_value, Y y_value, Z z_value, W w_value)
      : x(static_cast<T>(x_value)),
        y(static_cast<T>(y_value)),
        z(static_cast<T>(z_value)),
        w(static_cast<T>(w_value)) {}
  template <class U>
  constexpr HIP_vector_type(const HIP_vector_type<U, 4>& other)
      : HIP_vector_type(other.x, other.y, other.z, other.w) {}
  KERNSPECT_VECTOR_INDEX
};

#undef KERNSPECT_VECTOR_INDEX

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

}  // namespace kernspect_detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and types
#define KERNSPECT_VECTOR_OPERATOR(op)                                                                      \
  template <class T, unsigned N>                                                                           \
  constexpr HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, HIP_vector_type<T, N> b) {          \
    return kernspect_detail::combine(a, b, [](T left, T right) { return static_cast<T>(left op right); }); \
  }                                                                                                        \
  template <class T, unsigned N>                                                                           \
  constexpr HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, kernspect_detail::Converted<T> b) { \
    return a op HIP_vector_type<T, N>(b);                                                                  \
  }                                                                                                        \
  template <class T, unsigned N>                                                                           \
  constexpr HIP_vector_type<T, N> operator op(kernspect_detail::Converted<T> a, HIP_vector_type<T, N> b) { \
    return HIP_vector_type<T, N>(a) op b;                                                                  \
  }                                                                                                        \
  template <class T, unsigned N, class Other>                                                              \
  constexpr HIP_vector_type<T, N>& operator op##=(HIP_vector_type<T, N>& a, Other b) {                     \
    return a = a op b;                                                                                     \
  }

KERNSPECT_VECTOR_OPERATOR(+)
KERNSPECT_VECTOR_OPERATOR(-)
KERNSPECT_VECTOR_OPERATOR(*)
KERNSPECT_VECTOR_OPERATOR(/)
KERNSPECT_VECTOR_OPERATOR(%)
KERNSPECT_VECTOR_OPERATOR(&)
KERNSPECT_VECTOR_OPERATOR(|)
KERNSPECT_VECTOR_OPERATOR(^)
KERNSPECT_VECTOR_OPERATOR(<<)
KERNSPECT_VECTOR_OPERATOR(>>)
#undef KERNSPECT_VECTOR_OPERATOR

#define KERNSPECT_VECTOR_UNARY(op)                                                               \
  template <class T, unsigned N>                                                                 \
  constexpr HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a) {                         \
    return kernspect_detail::combine(a, a, [](T value, T) { return static_cast<T>(op value); }); \
  }
KERNSPECT_VECTOR_UNARY(+)
KERNSPECT_VECTOR_UNARY(-)
KERNSPECT_VECTOR_UNARY(~)
#undef KERNSPECT_VECTOR_UNARY

#define KERNSPECT_VECTOR_STEP(op, assignment)                                  \
  template <class T, unsigned N>                                               \
  constexpr HIP_vector_type<T, N>& operator op(HIP_vector_type<T, N>& a) {     \
    return a assignment 1;                                                     \
  }                                                                            \
  template <class T, unsigned N>                                               \
  constexpr HIP_vector_type<T, N> operator op(HIP_vector_type<T, N>& a, int) { \
    const HIP_vector_type<T, N> before = a;                                    \
    op a;                                                                      \
    return before;                                                             \
  }
KERNSPECT_VECTOR_STEP(++, +=)
KERNSPECT_VECTOR_STEP(--, -=)
#undef KERNSPECT_VECTOR_STEP

// Vectors are equal if all of their elements are.
template <class T, unsigned N>
constexpr bool operator==(HIP_vector_type<T, N> a, HIP_vector_type<T, N> b) {
  bool is_equal = true;
  for (unsigned i = 0; i < N; ++i) is_equal &= a[i] == b[i];
  return is_equal;
}

template <class T, unsigned N>
constexpr bool operator!=(HIP_vector_type<T, N> a, HIP_vector_type<T, N> b) {
  return !(a == b);
}

#define KERNSPECT_VECTOR_EQUALITY(op)                                                     \
  template <class T, unsigned N>                                                          \
  constexpr bool operator op(HIP_vector_type<T, N> a, kernspect_detail::Converted<T> b) { \
    return a op HIP_vector_type<T, N>(b);                                                 \
  }                                                                                       \
  template <class T, unsigned N>                                                          \
  constexpr bool operator op(kernspect_detail::Converted<T> a, HIP_vector_type<T, N> b) { \
    return HIP_vector_type<T, N>(a) op b;                                                 \
  }
KERNSPECT_VECTOR_EQUALITY(==)
KERNSPECT_VECTOR_EQUALITY(!=)
#undef KERNSPECT_VECTOR_EQUALITY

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
