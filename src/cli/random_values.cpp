#include "cli/random_values.hpp"

#include <bit>
#include <cstring>
#include <random>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "runtime/argument.hpp"

namespace kernspect::cli {
namespace {

// Turns random bits into an element. The C++ standard fixes what its generators give, but not its
// distributions, so those are not used.
uint64_t element_from(uint64_t noise, ScalarType type) {
  if (!is_float(type)) return type == ScalarType::Bool ? noise >> 63 : noise;
  if (type == ScalarType::F32) return std::bit_cast<uint32_t>(static_cast<float>(noise >> 40) * 0x1p-24F);
  const double fraction = static_cast<double>(noise >> 11) * 0x1p-53;
  if (type == ScalarType::F64) return std::bit_cast<uint64_t>(fraction);
  return format_of(type).encode(fraction, Rounding::TowardZero);
}

}  // namespace

Blob random_values(ScalarType type, uint64_t size, uint64_t seed, uint32_t ordinal) {
  if (size > value_of(Limit::DeviceBytes)) {
    throw Error(ErrorCode::LimitExceeded, {}, "a random buffer of {} is too large; {}", human_size(size),
                explain(Limit::DeviceBytes));
  }
  std::seed_seq words{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), ordinal};
  std::mt19937_64 generator(words);
  std::string bytes(size, '\0');
  const size_t step = std::min<size_t>(size_of(type), sizeof(uint64_t));
  for (size_t at = 0; at < size; at += step) {
    const uint64_t element = element_from(generator(), type);
    std::memcpy(&bytes[at], &element, step);
  }
  return Blob::from_string(std::move(bytes));
}

}  // namespace kernspect::cli
