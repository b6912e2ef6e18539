#include "runtime/argument.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "base/text.hpp"

namespace kernspect {
namespace {

// Returns the lowest and the highest value of an integer type. The top half of u128's range is beyond an
// Integer, but such a value can still be passed as bytes.
std::pair<__int128, __int128> range_of(ScalarType type, bool either_sign) {
  if (type == ScalarType::Bool) return {0, 1};
  const uint32_t bits = size_of(type) * 8;
  const auto signed_top = static_cast<__int128>(~static_cast<unsigned __int128>(0) >> (129 - bits));
  const __int128 unsigned_top = bits == 128 ? signed_top : signed_top * 2 + 1;
  const bool is_signed = is_signed_integer(type);
  return {is_signed || either_sign ? -signed_top - 1 : 0,
          is_signed && !either_sign ? signed_top : unsigned_top};
}

}  // namespace

FloatFormat format_of(ScalarType type) {
  if (type == ScalarType::F16) return kF16;
  if (type == ScalarType::BF16) return kBF16;
  if (type == ScalarType::E4M3) return kE4M3;
  if (type == ScalarType::E5M2) return kE5M2;
  return type == ScalarType::F32 ? kF32 : kF64;
}

std::optional<Argument> convert_number(const Argument& number, ScalarType type, bool either_sign) {
  Argument scalar{.kind = ArgumentKind::Scalar, .name = number.name, .type = type, .integer = number.integer};
  const bool is_integer = number.kind != ArgumentKind::Real;
  if (!is_float(type)) {
    const auto [lowest, highest] = range_of(type, either_sign);
    return is_integer && number.integer >= lowest && number.integer <= highest ? std::optional(scalar)
                                                                               : std::nullopt;
  }
  const long double value = is_integer ? static_cast<long double>(number.integer) : number.real;
  const uint64_t bits = format_of(type).encode(value);
  const double rounded = decode_float(type, bits);
  // Rounding is expected, but not all the way to infinity or zero.
  const FloatFormat format = format_of(type);
  if (!format.has_infinity && std::abs(value) > format.decode(format.largest())) return std::nullopt;
  if (std::isinf(rounded) != std::isinf(value) || (rounded == 0) != (value == 0)) return std::nullopt;
  scalar.integer = bits;
  return scalar;
}

__int128 read_bits(const uint8_t* bytes, ScalarType type) {
  unsigned __int128 bits = 0;
  std::memcpy(&bits, bytes, size_of(type));
  const uint32_t spare = 128 - 8 * size_of(type);
  return is_signed_integer(type) ? static_cast<__int128>(bits << spare) >> spare
                                 : static_cast<__int128>(bits);
}

double decode_float(ScalarType type, uint64_t bits) {
  return format_of(type).decode(bits);
}

std::string describe(const Argument& argument) {
  std::string_view type = argument.other ? to_string(*argument.other) : "bytes";
  if (argument.type) type = to_string(*argument.type);
  switch (argument.kind) {
    case ArgumentKind::Integer: return fmt::format("the number {}", argument.integer);
    case ArgumentKind::Real: return fmt::format("the fraction {}", argument.real);
    case ArgumentKind::Scalar: return fmt::format("a scalar of type {}", type);
    case ArgumentKind::Raw: return count_of(argument.bytes.size(), "raw byte");
    case ArgumentKind::Null: return "a null pointer";
    case ArgumentKind::Buffer:
      return fmt::format("a {} of {}", argument.tensor_map ? "tensor map" : "buffer", type);
    case ArgumentKind::Struct: return fmt::format("a list of {}", count_of(argument.member_count, "member"));
    case ArgumentKind::Enumerator: return fmt::format("the name '{}'", printable(as_text(argument.bytes)));
    default: return "nothing";
  }
}

std::string describe_range(ScalarType type, bool either_sign) {
  if (is_float(type)) {
    const FloatFormat format = format_of(type);
    return fmt::format("magnitudes from {:.3g} to {:.3g}", format.decode(1), format.decode(format.largest()));
  }
  const auto [lowest, highest] = range_of(type, either_sign);
  return fmt::format("{} to {}", lowest, highest);
}

}  // namespace kernspect
