// The mma shapes that compilers use most: 16 x 8 sums in f32, from f16, bf16 or tf32. The results are those
// of matrix.cpp. Products of these types are exact in a double, so fusing them with the sum changes nothing.
//
// Over a warp, each register of A holds a tile of 8 rows, and each of B a tile of 8 columns, with 4 lanes to
// a line. So a row of registers, read as plain memory, is such a tile line by line. Two registers of the sums
// hold the even and the odd columns of 8 rows.
#include <cmath>
#include <cstring>

#include "exec/interpret/simd.hpp"
#include "exec/interpret/tile.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace kernspect::exec {
namespace {

constexpr size_t kLines = 8;

using Doubles [[gnu::vector_size(kLines * sizeof(double))]] = double;
using Floats [[gnu::vector_size(kLines * sizeof(float))]] = float;
using Words [[gnu::vector_size(kLines * sizeof(uint32_t))]] = uint32_t;
using Halves [[gnu::vector_size(kLines * sizeof(uint16_t))]] = uint16_t;
using Quarter [[gnu::vector_size(kLines / 2 * sizeof(float))]] = float;

// How a source's values are read. Each gives the 8 that start at `bytes`.
struct Tf32 {
  static constexpr size_t kBytes = 4;

  static void read(const uint8_t* bytes, Floats& values) {
    Words words;
    std::memcpy(&words, bytes, sizeof words);
    values = reinterpret_cast<Floats>(words & 0xffffe000);
  }
};

struct Brain {
  static constexpr size_t kBytes = 2;

  static void read(const uint8_t* bytes, Floats& values) {
    Halves halves;
    std::memcpy(&halves, bytes, sizeof halves);
    values = reinterpret_cast<Floats>(__builtin_convertvector(halves, Words) << 16);
  }
};

// With no arithmetic on subnormals, which is slow.
struct Half {
  static constexpr size_t kBytes = 2;

  static void read(const uint8_t* bytes, Floats& values) {
    constexpr uint32_t kRebias = (127 - 15) << 23;
    Halves halves;
    std::memcpy(&halves, bytes, sizeof halves);
    const Words bits = __builtin_convertvector(halves, Words);
    const Words size = bits & 0x7fff;
    const Words normal = (size << 13) + kRebias + (reinterpret_cast<Words>(size >= 0x7c00) & kRebias);
    const auto subnormal = reinterpret_cast<Words>(__builtin_convertvector(size, Floats) * 0x1p-24F);
    values = reinterpret_cast<Floats>((size < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
  }
};

#if defined(__x86_64__)
struct HalfInHardware {
  static constexpr size_t kBytes = 2;

  [[gnu::target("avx,f16c")]] static void read(const uint8_t* bytes, Floats& values) {
    values = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
  }
};
#else
using HalfInHardware = Half;
#endif

using Widen = void (*)(const Floats& values, Doubles& wide);

void widen_anywhere(const Floats& values, Doubles& wide) {
  wide = __builtin_convertvector(values, Doubles);
}

#if defined(__x86_64__)
// GCC makes four instructions of the above. The form with no mask sets off one of its warnings.
[[gnu::target("avx512f")]] void widen_with_avx512(const Floats& values, Doubles& wide) {
  wide = _mm512_maskz_cvtps_pd(0xff, values);
}
#else
constexpr Widen widen_with_avx512 = widen_anywhere;
#endif

template <class Source, Widen kWiden>
void read_tile(const void* tile, Doubles* lines) {
#pragma GCC unroll 8
  for (size_t i = 0; i < sizeof(Tile) / Source::kBytes / kLines; ++i) {
    Floats values;
    Source::read(static_cast<const uint8_t*>(tile) + i * kLines * Source::kBytes, values);
    kWiden(values, lines[i]);
  }
}

// A tile of B with a line for each k.
template <class Source, Widen kWiden>
void read_transposed(const uint32_t* words, Doubles* lines) {
  if constexpr (Source::kBytes == 2) {
    read_tile<Source, kWiden>(transposed(Tile::at(words)).rows, lines);
  } else {
    std::array<uint32_t, kWarpSize> tile;
    for (size_t i = 0; i < tile.size(); ++i) tile[i] = words[i % kLines * 4 + i / kLines];
    read_tile<Source, kWiden>(tile.data(), lines);
  }
}

template <Widen kWiden>
void read_sums(const uint32_t* even, const uint32_t* odd, Doubles* rows) {
#pragma GCC unroll 8
  for (size_t row = 0; row < kLines; ++row) {
    std::array<Quarter, 2> parts;
    std::memcpy(&parts[0], even + 4 * row, sizeof(Quarter));
    std::memcpy(&parts[1], odd + 4 * row, sizeof(Quarter));
    kWiden(__builtin_shufflevector(parts[0], parts[1], 0, 4, 1, 5, 2, 6, 3, 7), rows[row]);
  }
}

void write_sums(const Doubles* rows, uint32_t* even, uint32_t* odd) {
#pragma GCC unroll 4
  for (size_t row = 0; row < kLines; row += 2) {
    const Floats upper = __builtin_convertvector(rows[row], Floats);
    const Floats lower = __builtin_convertvector(rows[row + 1], Floats);
    const auto store = [](uint32_t* place, const Floats& sums) {
      const auto bits = reinterpret_cast<Words>(sums);
      const Words canonical = (bits & 0x7fffffff) > 0x7f800000 ? Words{} + 0x7fffffff : bits;
      std::memcpy(place, &canonical, sizeof canonical);
    };
    store(even + 4 * row, __builtin_shufflevector(upper, lower, 0, 2, 4, 6, 8, 10, 12, 14));
    store(odd + 4 * row, __builtin_shufflevector(upper, lower, 1, 3, 5, 7, 9, 11, 13, 15));
  }
}

// op.in has A's registers, then B's and C's. `kTiles` is the number along k.
template <class Source, Widen kWiden, size_t kTiles>
void multiply_in_warp(const Op& op, const Registers& registers, uint32_t warp) {
  constexpr size_t kDepth = sizeof(Tile) / Source::kBytes / kLines;  // of a tile, along k
  const auto words = [&](Slot slot) { return registers.row<uint32_t>(slot) + size_t{warp} * kWarpSize; };
  Doubles a[2 * kTiles][kDepth];
  Doubles b[kTiles][kDepth];
  for (size_t tile = 0; tile < 2 * kTiles; ++tile) read_tile<Source, kWiden>(words(op.in[tile]), a[tile]);
  for (size_t tile = 0; tile < kTiles; ++tile)
    read_transposed<Source, kWiden>(words(op.in[2 * kTiles + tile]), b[tile]);
  // The compiler would otherwise take each factor out of a register, which is slower than loading it.
  const auto* factors = reinterpret_cast<const double*>(a);
  asm("" : "+r"(factors) : : "memory");
  for (size_t half = 0; half < 2; ++half) {
    Doubles rows[kLines];
    read_sums<kWiden>(words(op.in[3 * kTiles + 2 * half]), words(op.in[3 * kTiles + 2 * half + 1]), rows);
#pragma GCC unroll 16
    for (size_t k = 0; k < kTiles * kDepth; ++k) {
      const double* column = factors + (k / kDepth * 2 + half) * kLines * kDepth + k % kDepth;
#pragma GCC unroll 8
      for (size_t row = 0; row < kLines; ++row) rows[row] += column[row * kDepth] * b[k / kDepth][k % kDepth];
    }
    write_sums(rows, words(op.out[2 * half]), words(op.out[2 * half + 1]));
  }
}

template <class Source, Widen kWiden, size_t kTiles>
void multiply(const Op& op, Block& block) {
  for_whole_warps(
      op, block, [&](uint32_t warp) { multiply_in_warp<Source, kWiden, kTiles>(op, block.registers, warp); });
}

template <class Source, size_t kTiles>
void use_for_depth(Binder& in) {
  use_simd<multiply<Source, widen_anywhere, kTiles>, multiply<Source, widen_with_avx512, kTiles>>(in);
}

template <class Source>
void use_for_source(Binder& in) {
  constexpr size_t kSums = 4;
  // The upper rows are written before the lower sums are read.
  const auto is_lower_sum = [&in](Slot slot) {
    return std::ranges::count(std::span(in.op.in).last(2), slot.row, &Slot::row) != 0;
  };
  if (std::ranges::any_of(std::span(in.op.out).first(2), is_lower_sum)) return;
  if (in.op.in.size() == 3 + kSums) use_for_depth<Source, 1>(in);
  if (in.op.in.size() == 6 + kSums) use_for_depth<Source, 2>(in);
}

}  // namespace

void vectorize_product(Binder& in) {
  const Op& op = in.op;
  const Instruction& instruction = in.instruction;
  const auto& types = instruction.types;
  const auto is_word = [](Slot slot) { return slot.width == Width::Word; };
  const bool is_usual = instruction.opcode == Opcode::Mma && instruction.shape.m == 16 &&
                        instruction.shape.n == 8 && types[0] == Type::F32 && types[3] == Type::F32 &&
                        types[1] == types[2];
  if (!is_usual || !std::ranges::all_of(op.in, is_word) || !std::ranges::all_of(op.out, is_word)) return;
  if (types[1] == Type::F16 && simd_level() >= SimdLevel::Avx2) return use_for_source<HalfInHardware>(in);
  if (types[1] == Type::F16) use_for_source<Half>(in);
  if (types[1] == Type::BF16) use_for_source<Brain>(in);
  if (types[1] == Type::TF32) use_for_source<Tf32>(in);
}

}  // namespace kernspect::exec
