#include "model/scalar_type.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace kernspect {
namespace {

struct Row {
  std::string_view name;
  uint32_t size;
  std::array<std::string_view, 6> aliases;
};

// In the order of ScalarType.
constexpr auto kTypes = std::to_array<Row>({
    {"bool", 1, {"i1", "u1"}},
    {"u8", 1, {"uint8", "uint8_t", "uchar", "byte", "unsigned char"}},
    {"u16", 2, {"uint16", "uint16_t", "ushort", "unsigned short"}},
    {"u32", 4, {"uint32", "uint32_t", "uint", "unsigned", "unsigned int"}},
    {"u64", 8, {"uint64", "uint64_t", "ulong", "size_t", "unsigned long", "unsigned long long"}},
    {"u128", 16, {"unsigned __int128"}},
    {"s8", 1, {"i8", "int8", "int8_t", "sbyte", "signed char"}},
    {"s16", 2, {"i16", "int16", "int16_t", "short"}},
    {"s32", 4, {"i32", "int32", "int32_t", "int"}},
    {"s64", 8, {"i64", "int64", "int64_t", "long", "long long"}},
    {"s128", 16, {"i128", "__int128"}},
    {"f16", 2, {"fp16", "float16", "half", "__half", "_float16"}},
    {"bf16", 2, {"bfloat16", "__nv_bfloat16", "__bf16"}},
    {"f32", 4, {"fp32", "float32", "float"}},
    {"f64", 8, {"fp64", "float64", "double"}},
    {"e4m3", 1, {"fp8e4nv", "float8_e4m3fn", "f8e4m3fn"}},
    {"e5m2", 1, {"fp8e5", "float8_e5m2", "f8e5m2"}},
});

}  // namespace

std::string_view to_string(ScalarType type) {
  return kTypes[static_cast<size_t>(type)].name;
}

std::optional<ScalarType> parse_scalar_type(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::string word = to_lower(text);
  for (size_t i = 0; i < kTypes.size(); ++i) {
    const Row& row = kTypes[i];
    if (row.name == word || std::ranges::count(row.aliases, word) != 0) return static_cast<ScalarType>(i);
  }
  return std::nullopt;
}

std::string_view to_string(OtherElement element) {
  constexpr std::array kNames = {"complex numbers of f32", "complex numbers of f64", "records",
                                 "numbers of another format", "8-bit floats"};
  return kNames[static_cast<size_t>(element)];
}

uint32_t size_of(ScalarType type) {
  return kTypes[static_cast<size_t>(type)].size;
}

bool same_but_for_sign(ScalarType a, ScalarType b) {
  if (is_float(a) || is_float(b)) return a == b;
  return size_of(a) == size_of(b);
}

}  // namespace kernspect
