// The mma shapes that compilers use most: 16 x 8 sums in f32, from f16, bf16 or tf32. The results are those
// of matrix.cpp. Products of these types are exact in a double, so fusing them with the sum changes nothing.
//
// Over a warp, each register of A holds a tile of 8 rows, and each of B a tile of 8 columns, with 4 lanes to
// a line. Two registers of the sums hold the even and the odd columns of 8 rows.
#include <cmath>
#include <cstring>

#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kLines = 8;
constexpr size_t kLanesPerLine = 4;

using Row [[gnu::vector_size(kLines * sizeof(double))]] = double;

// With no arithmetic on subnormals, which is slow.
float from_half(uint32_t bits) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const uint32_t size = bits & 0x7fff;
  const uint32_t normal = (size << 13) + (size >= 0x7c00 ? 2 * kRebias : kRebias);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
  const uint32_t is_small = size < 0x400 ? ~0U : 0;
  return std::bit_cast<float>((subnormal & is_small) | (normal & ~is_small) | (bits & 0x8000) << 16);
}

template <Type kType>
struct Source {
  static constexpr size_t kParts = kType == Type::TF32 ? 1 : 2;  // in a register

  // Each part of 32 words.
  static void decode(const uint32_t* words, double (&values)[kParts][kWarpSize]) {
    for (size_t part = 0; part < kParts; ++part) {
      for (size_t i = 0; i < kWarpSize; ++i) {
        const uint32_t half = words[i] >> (16 * part);
        const uint32_t upper = kType == Type::TF32 ? words[i] & 0xffffe000 : half << 16;
        values[part][i] = kType == Type::F16 ? from_half(half) : std::bit_cast<float>(upper);
      }
    }
  }
};

// sums += a * b, for a column of tiles of A and one tile of B, which has been transposed.
template <size_t kParts>
void add_product(Row* sums, const double (*a)[kParts][kWarpSize], const double (&b)[kParts][kWarpSize]) {
#pragma GCC unroll 8
  for (size_t k = 0; k < kLanesPerLine * kParts; ++k) {
    Row factors;
    std::memcpy(&factors, &b[k % kParts][k / kParts * kLines], sizeof factors);
#pragma GCC unroll 16
    for (size_t row = 0; row < 2 * kLines; ++row)
      sums[row] += a[row / kLines][k % kParts][row % kLines * kLanesPerLine + k / kParts] * factors;
  }
}

uint32_t to_result(double sum) {
  const auto rounded = static_cast<float>(sum);
  return std::isnan(rounded) ? 0x7fffffff : std::bit_cast<uint32_t>(rounded);
}

// op.in has A's registers, then B's and C's. `kTiles` is the number along k.
template <Type kType, size_t kTiles>
void multiply_in_warp(const Op& op, const Registers& registers, uint32_t warp) {
  constexpr size_t kParts = Source<kType>::kParts;
  const auto words = [&](Slot slot) { return registers.row<uint32_t>(slot) + size_t{warp} * kWarpSize; };
  alignas(Row) double a[2 * kTiles][kParts][kWarpSize];
  alignas(Row) double b[kTiles][kParts][kWarpSize];
  alignas(Row) double sums[4 * kWarpSize];
  for (size_t tile = 0; tile < 2 * kTiles; ++tile) Source<kType>::decode(words(op.in[tile]), a[tile]);
  for (size_t tile = 0; tile < kTiles; ++tile) {
    const uint32_t* source = words(op.in[2 * kTiles + tile]);
    uint32_t transposed[kWarpSize];
    for (size_t line = 0; line < kLines; ++line) {
      for (size_t i = 0; i < kLanesPerLine; ++i)
        transposed[i * kLines + line] = source[line * kLanesPerLine + i];
    }
    Source<kType>::decode(transposed, b[tile]);
  }
  for (size_t half = 0; half < 2; ++half) {
    const uint32_t* even = words(op.in[3 * kTiles + 2 * half]);
    const uint32_t* odd = words(op.in[3 * kTiles + 2 * half + 1]);
    for (size_t i = 0; i < kWarpSize; ++i) {
      sums[2 * (half * kWarpSize + i)] = std::bit_cast<float>(even[i]);
      sums[2 * (half * kWarpSize + i) + 1] = std::bit_cast<float>(odd[i]);
    }
  }
  Row rows[2 * kLines];
#pragma GCC unroll 16
  for (size_t row = 0; row < 2 * kLines; ++row) std::memcpy(&rows[row], &sums[row * kLines], sizeof(Row));
#pragma GCC unroll 2
  for (size_t tile = 0; tile < kTiles; ++tile) add_product(rows, &a[2 * tile], b[tile]);
#pragma GCC unroll 16
  for (size_t row = 0; row < 2 * kLines; ++row) std::memcpy(&sums[row * kLines], &rows[row], sizeof(Row));
  for (size_t half = 0; half < 2; ++half) {
    uint32_t results[2][kWarpSize];
    for (size_t i = 0; i < kWarpSize; ++i) {
      results[0][i] = to_result(sums[2 * (half * kWarpSize + i)]);
      results[1][i] = to_result(sums[2 * (half * kWarpSize + i) + 1]);
    }
    for (size_t i = 0; i < 2; ++i) std::memcpy(words(op.out[2 * half + i]), results[i], sizeof results[i]);
  }
}

template <Type kType, size_t kTiles>
void multiply(const Op& op, Block& block) {
  for_whole_warps(op, block,
                  [&](uint32_t warp) { multiply_in_warp<kType, kTiles>(op, block.registers, warp); });
}

template <Type kType>
void use_for_type(Binder& in) {
  constexpr size_t kSums = 4;
  if (in.op.in.size() == 3 + kSums) use_simd<multiply<kType, 1>>(in);
  if (in.op.in.size() == 6 + kSums) use_simd<multiply<kType, 2>>(in);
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
  if (types[1] == Type::F16) use_for_type<Type::F16>(in);
  if (types[1] == Type::BF16) use_for_type<Type::BF16>(in);
  if (types[1] == Type::TF32) use_for_type<Type::TF32>(in);
}

}  // namespace kernspect::exec
