// The types of scalar arguments and buffer elements.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kernspect {

enum class ScalarType : uint8_t {
  Bool,
  U8,
  U16,
  U32,
  U64,
  U128,
  S8,
  S16,
  S32,
  S64,
  S128,
  F16,
  BF16,
  F32,
  F64,
  E4M3,
  E5M2
};

std::string_view to_string(ScalarType type);

// Accepts our names in any letter case, and those of C, NumPy and Triton: `float`, `int32`, `fp16`.
std::optional<ScalarType> parse_scalar_type(std::string_view text);

uint32_t size_of(ScalarType type);

constexpr bool is_float(ScalarType type) {
  return type >= ScalarType::F16;
}

constexpr bool is_signed_integer(ScalarType type) {
  return type >= ScalarType::S8 && type <= ScalarType::S128;
}

// Returns true if the two differ in nothing but sign. A bool counts as an 8-bit integer.
bool same_but_for_sign(ScalarType a, ScalarType b);

// What an array holds, where that is known but is no ScalarType. Unlike untyped bytes, such an array can be
// refused for its type.
enum class OtherElement : uint8_t {
  ComplexF32,
  ComplexF64,
  Record,
  Number,  // of a format that has no name here
  Float8,  // 8-bit floats whose format is not recorded, as in an .npy file
};

// Returns a phrase for messages, such as "complex numbers of f32".
std::string_view to_string(OtherElement element);

}  // namespace kernspect
