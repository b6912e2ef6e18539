// ldmatrix from shared memory, for warps that are whole and whose rows are all good ones.
#include "exec/interpret/matrix/tile.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

template <size_t kTiles, bool kTransposes>
void load_tiles(const Op& op, Block& block) {
  const Window shared = block.memory.shared();
  const auto end = static_cast<uint32_t>(shared.size / kRowBytes * kRowBytes);
  const Registers& registers = block.registers;
  for_whole_warps(op, block, [&](uint32_t warp) {
    const uint32_t* bases = registers.row<uint32_t>(op.in[0]) + size_t{warp} * kWarpSize;
    std::array<uint32_t, kTiles * Tile::kRows> starts;
    uint32_t is_wrong = 0;
    for (size_t i = 0; i < starts.size(); ++i) {
      starts[i] = bases[i] + static_cast<uint32_t>(op.offset);
      is_wrong |= starts[i] % kRowBytes | (starts[i] >= end ? 1 : 0);
    }
    if (is_wrong != 0) return block.waits.arrive_at_collective(op, Mask::of_warp(warp, kWholeWarp));
    for (size_t t = 0; t < kTiles; ++t) {
      Tile tile;
#pragma GCC unroll 8
      for (size_t r = 0; r < Tile::kRows; ++r) tile.load_row(r, shared.host + starts[t * Tile::kRows + r]);
      (kTransposes ? transposed(tile) : tile)
          .store(registers.row<uint32_t>(op.out[t]) + size_t{warp} * kWarpSize);
    }
  });
}

template <bool kTransposes>
void use_for_count(Binder& in) {
  if (in.op.out.size() == 1) use_simd<load_tiles<1, kTransposes>>(in);
  if (in.op.out.size() == 2) use_simd<load_tiles<2, kTransposes>>(in);
  if (in.op.out.size() == 4) use_simd<load_tiles<4, kTransposes>>(in);
}

}  // namespace

void vectorize_tile_load(Binder& in) {
  if (in.op.space != Space::Shared || in.op.in[0].width != Width::Word) return;
  if (in.instruction.has(Modifier::Trans)) return use_for_count<true>(in);
  use_for_count<false>(in);
}

}  // namespace kernspect::exec
