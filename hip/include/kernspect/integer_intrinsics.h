// The intrinsics of integers: counting and moving bits, and products and averages that do not overflow.
#pragma once

#include <stdint.h>

namespace kernspect_detail {

constexpr uint64_t joined(uint32_t low, uint32_t high) {
  return uint64_t{high} << 32 | low;
}

// Only as many bits of `width` count as are needed to number the bits of a word.
template <class Word>
constexpr Word low_bits(unsigned width) {
  return (Word{1} << width % (8 * sizeof(Word))) - 1;
}

template <class Word>
constexpr Word with_field(Word into, Word field, unsigned offset, unsigned width) {
  offset %= 8 * sizeof(Word);
  const Word mask = low_bits<Word>(width) << offset;
  return (into & ~mask) | (field << offset & mask);
}

// Returns the position of the set bit that is number |offset| from `base`, counting that bit too. It counts
// downwards for a negative offset, and 0 asks for the base itself. The result is -1 if there is no such bit.
template <class Word>
constexpr int find_set_bit(Word mask, unsigned base, int offset) {
  constexpr unsigned kWidth = 8 * sizeof(Word);
  if (offset == 0) return base < kWidth && (mask >> base & 1) != 0 ? static_cast<int>(base) : -1;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < kWidth; bit += step) {
    if ((mask >> bit & 1) != 0) offset -= step;
    if (offset == 0) return static_cast<int>(bit);
  }
  return -1;
}

}  // namespace kernspect_detail

__device__ inline unsigned __popc(unsigned x) {
  return __builtin_popcount(x);
}
__device__ inline unsigned __popcll(unsigned long long x) {
  return __builtin_popcountll(x);
}
__device__ inline int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
__device__ inline int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}
__device__ inline unsigned __ffs(int x) {
  return __builtin_ffs(x);
}
__device__ inline unsigned __ffsll(long long x) {
  return __builtin_ffsll(x);
}
__device__ inline int __fns32(uint64_t mask, unsigned base, int offset) {
  return kernspect_detail::find_set_bit(static_cast<uint32_t>(mask), base, offset);
}
__device__ inline int __fns64(uint64_t mask, unsigned base, int offset) {
  return kernspect_detail::find_set_bit(mask, base, offset);
}
__device__ inline int __fns(unsigned mask, unsigned base, int offset) {
  return __fns32(mask, base, offset);
}

__device__ inline unsigned __brev(unsigned x) {
  return __builtin_bitreverse32(x);
}
__device__ inline unsigned long long __brevll(unsigned long long x) {
  return __builtin_bitreverse64(x);
}

// Each of the four low nibbles of `selector` picks one of the eight bytes of `x` and `y`.
__device__ inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    const unsigned index = selector >> 4 * i;
    result |= (((index & 4) != 0 ? y : x) >> 8 * (index & 3) & 0xff) << 8 * i;
  }
  return result;
}

// These shift the 64 bits of both words. The distance wraps at 32, or is clamped to 32 if the name ends in c.
__device__ inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned distance) {
  return static_cast<unsigned>(kernspect_detail::joined(low, high) << distance % 32 >> 32);
}
__device__ inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned distance) {
  return static_cast<unsigned>(kernspect_detail::joined(low, high) >> distance % 32);
}
__device__ inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned distance) {
  return distance < 32 ? __funnelshift_l(low, high, distance) : low;
}
__device__ inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned distance) {
  return distance < 32 ? __funnelshift_r(low, high, distance) : high;
}

__device__ inline unsigned __bitextract_u32(unsigned x, unsigned offset, unsigned width) {
  return x >> offset % 32 & kernspect_detail::low_bits<unsigned>(width);
}
__device__ inline uint64_t __bitextract_u64(uint64_t x, unsigned offset, unsigned width) {
  return x >> offset % 64 & kernspect_detail::low_bits<uint64_t>(width);
}
__device__ inline unsigned __bitinsert_u32(unsigned into, unsigned field, unsigned offset, unsigned width) {
  return kernspect_detail::with_field(into, field, offset, width);
}
__device__ inline uint64_t __bitinsert_u64(uint64_t into, uint64_t field, unsigned offset, unsigned width) {
  return kernspect_detail::with_field(into, field, offset, width);
}

// These multiply the low 24 bits of their operands.
__device__ inline int __mul24(int x, int y) {
  const auto extended = [](unsigned value) { return ((value & 0xffffff) ^ 0x800000) - 0x800000; };
  return static_cast<int>(extended(x) * extended(y));
}
__device__ inline unsigned __umul24(unsigned x, unsigned y) {
  return (x & 0xffffff) * (y & 0xffffff);
}

__device__ inline int __mulhi(int x, int y) {
  return static_cast<int>(int64_t{x} * y >> 32);
}
__device__ inline unsigned __umulhi(unsigned x, unsigned y) {
  return static_cast<unsigned>(uint64_t{x} * y >> 32);
}

// RV32 has no 128-bit integers, so this is long multiplication with digits of 32 bits.
__device__ inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  const uint64_t x_low = x & 0xffffffff, x_high = x >> 32, y_low = y & 0xffffffff, y_high = y >> 32;
  const uint64_t first = x_high * y_low + (x_low * y_low >> 32);
  const uint64_t second = x_low * y_high + (first & 0xffffffff);
  return x_high * y_high + (first >> 32) + (second >> 32);
}

// Read as unsigned, a negative factor is too large by 2^64, which adds the other factor to the upper half.
__device__ inline long long __mul64hi(long long x, long long y) {
  return static_cast<long long>(__umul64hi(x, y) - (x < 0 ? y : 0) - (y < 0 ? x : 0));
}

// Averages, which round down, or up if the name has an r.
__device__ inline int __hadd(int x, int y) {
  return (x & y) + ((x ^ y) >> 1);
}
__device__ inline int __rhadd(int x, int y) {
  return (x | y) - ((x ^ y) >> 1);
}
__device__ inline unsigned __uhadd(unsigned x, unsigned y) {
  return (x & y) + ((x ^ y) >> 1);
}
__device__ inline unsigned __urhadd(unsigned x, unsigned y) {
  return (x | y) - ((x ^ y) >> 1);
}

// These add |x - y| to `sum`.
__device__ inline unsigned __sad(int x, int y, unsigned sum) {
  return x > y ? sum + x - y : sum + y - x;
}
__device__ inline unsigned __usad(unsigned x, unsigned y, unsigned sum) {
  return x > y ? sum + x - y : sum + y - x;
}
