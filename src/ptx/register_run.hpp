// Most operands are a numbered register and nothing more, as in `%r1, %r2, %r3`. Such a run is read
// straight from the text, in a third of the time that tokens would take.
#pragma once

#include <cassert>

#include "ptx/characters.hpp"
#include "ptx/scopes.hpp"

namespace kernspect::ptx {

// Returns the value of `count` decimal digits, with no loop.
// Requires: `count` is from 1 to 8, and 8 characters may be read.
inline uint32_t value_of_digits(const char* digits, uint32_t count) {
  assert(count >= 1 && count <= 8);
  uint64_t bytes = 0;
  std::memcpy(&bytes, digits, sizeof bytes);
  bytes = (bytes & 0x0f0f0f0f0f0f0f0f) << (64 - 8 * count);
  // Neighbours join into numbers of two digits, then four, then eight.
  bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
  bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
  return static_cast<uint32_t>(bytes * 10000 + (bytes >> 32));
}

// Takes apart a name such as `%rd12` at the start of `text`. For anything else, or a number with a leading
// zero, the result's name is empty. There is no loop, since its end would be mispredicted.
// Requires: Chunk::kSize characters may be read.
inline NumberedName read_numbered_name(const char* text) {
  constexpr uint32_t kLongestPrefix = 4;
  constexpr uint32_t kMostDigits = 8;
  const Chunk chunk(text);
  const uint32_t is_digit = chunk.digits();
  const auto size = static_cast<uint32_t>(std::countr_one(chunk.word_characters() | 1));
  const auto prefix_size = static_cast<uint32_t>(std::countr_zero(is_digit));
  if (text[0] != '%' || prefix_size > kLongestPrefix) return {};
  const auto digits = static_cast<uint32_t>(std::countr_one(is_digit >> prefix_size));
  if (prefix_size + digits != size || digits > kMostDigits || (text[prefix_size] == '0' && digits > 1))
    return {};
  uint32_t start = 0;
  std::memcpy(&start, text, sizeof start);
  return {{text, size},
          prefix_size,
          start & ~0U >> (32 - 8 * prefix_size),
          value_of_digits(text + prefix_size, digits)};
}

// Adds the registers at `start` to `operands`, and returns the last of them as a token. That is an End token
// if there are none.
Token read_register_run(std::string_view text, Position start, Scopes& scopes,
                        std::vector<Operand>& operands);

}  // namespace kernspect::ptx
