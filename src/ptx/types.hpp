// PTX's types, state spaces and special registers.
#pragma once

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
  Exotic,  // the other narrow and packed formats, which we parse but do not compute with
  Texref, Samplerref, Surfref,
};
// clang-format on

enum class TypeClass : uint8_t { None, Predicate, Bits, Unsigned, Signed, Float, Opaque };

// All names here are written with their dot, as in the text: ".f32".
std::optional<Type> find_type(std::string_view name);
std::string_view to_string(Type type);

uint32_t bits_of(Type type);
TypeClass class_of(Type type);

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

// The type of twice the width, for `.wide`.
Type widened(Type type);

// Nothing for untyped bits and packed types.
std::optional<ScalarType> scalar_type_of(Type type);

enum class Space : uint8_t { Generic, Reg, Param, Global, Shared, Local, Const, Tex, ClusterShared };

std::optional<Space> find_space(std::string_view name);
std::string_view to_string(Space space);

// clang-format off
enum class Special : uint8_t {
  // Those with .x, .y and .z come first.
  Tid, Ntid, Ctaid, Nctaid, ClusterVector,
  LaneId, WarpId, NwarpId, SmId, NsmId, GridId,
  LanemaskEq, LanemaskLe, LanemaskLt, LanemaskGe, LanemaskGt,
  Clock, ClockHi, Clock64, GlobalTimer, GlobalTimerLo, GlobalTimerHi,
  DynamicSmemSize, TotalSmemSize, ReservedSmemBegin, ReservedSmemSecond, ReservedSmemEnd,
  Environment, Other,
};
// clang-format on

std::optional<Special> find_special(std::string_view name);

constexpr bool has_axes(Special special) {
  return special <= Special::ClusterVector;
}

}  // namespace kernspect::ptx
