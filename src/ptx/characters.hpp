// The classes of characters in PTX text.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace kernspect::ptx {

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool is_blank(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

inline constexpr std::array<bool, 256> kWordCharacters = [] {
  std::array<bool, 256> table{};
  for (char c = '$'; c <= 'z'; ++c)
    table[static_cast<uint8_t>(c)] = is_letter(c) || is_digit(c) || c == '_' || c == '$';
  return table;
}();

constexpr bool is_word(char c) {
  return kWordCharacters[static_cast<uint8_t>(c)];
}

// Classifies sixteen characters at once, since a loop over bytes would mispredict its exit for nearly every
// word. Each answer has one bit for each character, with the first in bit 0.
class Chunk {
 public:
  static constexpr size_t kSize = 16;

  // Requires: kSize characters may be read.
  explicit Chunk(const char* text) { std::memcpy(&bytes_, text, kSize); }

  template <char... Characters>
  uint32_t any_of() const {
    return bits_of(((bytes_ == Characters) | ...));
  }

  uint32_t digits() const { return bits_of(within(bytes_, '0', '9')); }

  uint32_t word_characters() const {
    return bits_of(within(bytes_ | 0x20, 'a', 'z') | within(bytes_, '0', '9') | (bytes_ == '_') |
                   (bytes_ == '$'));
  }

 private:
  using Bytes16 = int8_t __attribute__((vector_size(kSize)));

  static Bytes16 within(Bytes16 bytes, int8_t first, int8_t last) {
    return (bytes > static_cast<int8_t>(first - 1)) & (bytes < static_cast<int8_t>(last + 1));
  }

  static uint32_t bits_of(Bytes16 truths) {
#ifdef __SSE2__
    return static_cast<uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(truths)));
#else
    // The multiplication gathers the top bit of each byte.
    const auto gather = [](uint64_t half) {
      return static_cast<uint32_t>((half & 0x8080808080808080) * 0x0002040810204081 >> 56);
    };
    const auto halves = std::bit_cast<std::array<uint64_t, 2> >(truths);
    return gather(halves[0]) | gather(halves[1]) << 8;
#endif
  }

  Bytes16 bytes_;
};

// Returns where the run of word characters that starts at `at` ends. With `WithDots`, the run goes on through
// dots.
template <bool WithDots = false>
inline size_t end_of_word(std::string_view text, size_t at) {
  for (; at + Chunk::kSize <= text.size(); at += Chunk::kSize) {
    const Chunk chunk(text.data() + at);
    const uint32_t inside = chunk.word_characters() | (WithDots ? chunk.any_of<'.'>() : 0);
    const auto length = static_cast<size_t>(std::countr_zero(~inside));
    if (length < Chunk::kSize) return at + length;
  }
  while (at < text.size() && (is_word(text[at]) || (WithDots && text[at] == '.'))) ++at;
  return at;
}

}  // namespace kernspect::ptx
