// An 8x8 matrix of 16-bit values, row by row, which is also lane by lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include <utility>

#include "ptx/modifiers.hpp"

namespace kernspect::exec {

inline constexpr uint32_t kRowBytes = 16;

struct Tile {
  using Row [[gnu::vector_size(kRowBytes)]] = uint16_t;
  static constexpr size_t kRows = 8;

  // These go row by row, since a wider load of what was just stored in pieces would have to wait.
  static Tile at(const uint32_t* words) {
    Tile tile;
#pragma GCC unroll 8
    for (size_t i = 0; i < kRows; ++i) tile.load_row(i, words + 4 * i);
    return tile;
  }

  void store(uint32_t* words) const {
#pragma GCC unroll 8
    for (size_t i = 0; i < kRows; ++i) store_row(i, words + 4 * i);
  }

  void load_row(size_t index, const void* bytes) { rows[index] = *static_cast<const LooseRow*>(bytes); }
  void store_row(size_t index, void* bytes) const { *static_cast<LooseRow*>(bytes) = rows[index]; }

  Row rows[kRows];

 private:
  using LooseRow [[gnu::vector_size(kRowBytes), gnu::aligned(1), gnu::may_alias]] = uint16_t;
};

// For `ldmatrix` and `stmatrix` with bytes: where one of the 128 bytes that register `index` has in a warp
// lies in memory, as the lane that gives its row and an offset from there.
inline std::pair<uint32_t, uint32_t> place_of_tile_byte(ptx::MatrixShape shape, uint32_t index,
                                                        uint32_t byte) {
  const uint32_t quad = byte / 16;
  if (shape.m == 8) return {8 * index + quad, byte % 16};
  if (shape.n == 16) return {16 * (index / 2) + byte % 16, quad + 8 * (index % 2)};
  return {8 * index + byte % 16 / 4 * 2 + byte % 2, quad + 8 * (byte / 2 % 2)};
}

// Transposes a tile by three perfect shuffles, which swap the two halves of each element's index. Every host
// can do those on whole rows.
inline Tile transposed(const Tile& tile) {
  const auto shuffled = [](const Tile& from) {
    Tile to;
#pragma GCC unroll 4
    for (size_t i = 0; i < Tile::kRows / 2; ++i) {
      const Tile::Row& upper = from.rows[i];
      const Tile::Row& lower = from.rows[i + Tile::kRows / 2];
      to.rows[2 * i] = __builtin_shufflevector(upper, lower, 0, 8, 1, 9, 2, 10, 3, 11);
      to.rows[2 * i + 1] = __builtin_shufflevector(upper, lower, 4, 12, 5, 13, 6, 14, 7, 15);
    }
    return to;
  };
  return shuffled(shuffled(shuffled(tile)));
}

}  // namespace kernspect::exec
