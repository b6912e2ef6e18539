// PTX's types and state spaces.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "model/scalar_type.hpp"

namespace kernspect::ptx {

// clang-format off
enum class Type : uint8_t {
  None, Pred,
  B1, B8, B16, B32, B64, B128,
  U2, U4, U8, U16, U32, U64, U16x2, U8x4,
  S2, S4, S8, S16, S32, S64, S16x2, S8x4,
  F16, F16x2, BF16, BF16x2, TF32, F32, F32x2, F64,
  E4M3, E5M2, E4M3x2, E5M2x2,
  E4M3x4, E5M2x4, E2M1, E2M1x2, E2M1x4, E2M3, E2M3x2, E2M3x4, E3M2, E3M2x2, E3M2x4,
  UE8M0, UE8M0x2, UE4M3, S2F6x2, B8x16, B6x16P32, B4x16P64, B1024,
  Texref, Samplerref, Surfref,
};
// clang-format on

enum class TypeClass : uint8_t { None, Predicate, Bits, Unsigned, Signed, Float, Opaque };

struct TypeInfo {
  std::string_view name;
  uint32_t bits;
  TypeClass type_class;
};

// In the order of the enum.
// clang-format off
inline constexpr auto kTypeInfos = [] {
  using enum TypeClass;
  return std::to_array<TypeInfo>({
    {"", 0, None}, {".pred", 1, Predicate},
    {".b1", 1, Bits}, {".b8", 8, Bits}, {".b16", 16, Bits}, {".b32", 32, Bits}, {".b64", 64, Bits},
    {".b128", 128, Bits},
    {".u2", 2, Unsigned}, {".u4", 4, Unsigned}, {".u8", 8, Unsigned}, {".u16", 16, Unsigned},
    {".u32", 32, Unsigned}, {".u64", 64, Unsigned}, {".u16x2", 32, Unsigned}, {".u8x4", 32, Unsigned},
    {".s2", 2, Signed}, {".s4", 4, Signed}, {".s8", 8, Signed}, {".s16", 16, Signed},
    {".s32", 32, Signed}, {".s64", 64, Signed}, {".s16x2", 32, Signed}, {".s8x4", 32, Signed},
    {".f16", 16, Float}, {".f16x2", 32, Float}, {".bf16", 16, Float}, {".bf16x2", 32, Float},
    {".tf32", 32, Float}, {".f32", 32, Float}, {".f32x2", 64, Float}, {".f64", 64, Float},
    {".e4m3", 8, Float}, {".e5m2", 8, Float}, {".e4m3x2", 16, Float}, {".e5m2x2", 16, Float},
    {".e4m3x4", 32, Float}, {".e5m2x4", 32, Float},
    {".e2m1", 4, Float}, {".e2m1x2", 8, Float}, {".e2m1x4", 16, Float},
    {".e2m3", 8, Float}, {".e2m3x2", 16, Float}, {".e2m3x4", 32, Float},
    {".e3m2", 8, Float}, {".e3m2x2", 16, Float}, {".e3m2x4", 32, Float},
    {".ue8m0", 8, Float}, {".ue8m0x2", 16, Float}, {".ue4m3", 8, Float}, {".s2f6x2", 16, Float},
    {".b8x16", 128, None}, {".b6x16_p32", 128, None}, {".b4x16_p64", 128, None}, {".b1024", 1024, None},
    {".texref", 64, Opaque}, {".samplerref", 64, Opaque}, {".surfref", 64, Opaque},
  });
}();
// clang-format on
static_assert(kTypeInfos.size() == static_cast<size_t>(Type::Surfref) + 1);

// All names here are written with their dot, as in the text: ".f32".
std::optional<Type> find_type(std::string_view name);
std::string_view to_string(Type type);

inline uint32_t bits_of(Type type) {
  return kTypeInfos[static_cast<size_t>(type)].bits;
}

inline TypeClass class_of(Type type) {
  return kTypeInfos[static_cast<size_t>(type)].type_class;
}

inline uint32_t bytes_of(Type type) {
  return (bits_of(type) + 7) / 8;
}

inline bool is_float(Type type) {
  return class_of(type) == TypeClass::Float;
}

inline bool is_signed(Type type) {
  return class_of(type) == TypeClass::Signed;
}

inline bool is_integer(Type type) {
  return is_signed(type) || class_of(type) == TypeClass::Unsigned;
}

// Returns the type of twice the width, for `.wide`, or None.
Type widened(Type type);

// Returns nothing for untyped bits and for packed types.
std::optional<ScalarType> scalar_type_of(Type type);

enum class Space : uint8_t { Generic, Reg, Param, Global, Shared, Local, Const, Tex, ClusterShared };

std::optional<Space> find_space(std::string_view name);
std::string_view to_string(Space space);

}  // namespace kernspect::ptx
