// Shuffles and votes for warps that are whole. All 32 lanes are at the instruction, so nobody has to be
// waited for. Any other warp is left to the handler that gathers its members.
#include "exec/interpret/simd.hpp"
#include "exec/ir/shuffle.hpp"

namespace kernspect::exec {
namespace {

using WarpWords = std::array<uint32_t, kWarpSize>;

uint32_t* warp_of(const Block& block, Slot slot, uint32_t warp) {
  return block.registers.row<uint32_t>(slot) + size_t{warp} * kWarpSize;
}

template <auto kExchange>
void exchange(const Op& op, Block& block) {
  for_whole_warps(op, block, [&](uint32_t warp) { kExchange(op, block, warp); });
}

Collective collective_of(const Op& op) {
  return op.collective.value_or(Collective{});
}

template <Modifier kMode>
void shuffle(const Op& op, Block& block, uint32_t warp) {
  const uint32_t* steps = warp_of(block, op.in[0], warp);
  const uint32_t* limits = warp_of(block, op.in[1], warp);
  WarpWords sources;
  uint32_t in_range = 0;
  for (uint32_t own = 0; own < kWarpSize; ++own) {
    const ShuffleSource source = shuffle_source(kMode, own, steps[own], limits[own]);
    sources[own] = source.lane;
    in_range |= kLaneBits<uint32_t>[own] & source.fits;
  }
  // The result may go to the row that the values are in.
  WarpWords values;
  std::copy_n(warp_of(block, collective_of(op).value.value_or(Slot{}), warp), kWarpSize, values.begin());
  uint32_t* results = warp_of(block, op.out[0], warp);
  for (size_t i = 0; i < kWarpSize; ++i) results[i] = values[sources[i]];
  if (op.out.size() > 1) block.registers.set_predicate(op.out[1], warp, kWholeWarp, in_range);
}

template <Modifier kMode>
void vote(const Op& op, Block& block, uint32_t warp) {
  const Collective collective = collective_of(op);
  const uint32_t ayes = block.registers.predicate(collective.value.value_or(Slot{}), warp);
  const uint32_t* members = warp_of(block, collective.members.value_or(Slot{}), warp);
  if constexpr (kMode == Modifier::Ballot) {
    write_warp(warp_of(block, op.out[0], warp), kWholeWarp, [&](size_t i) { return ayes & members[i]; });
  } else {
    uint32_t holds = 0;
    for (size_t i = 0; i < kWarpSize; ++i) {
      const uint32_t own = ayes & members[i];
      holds |= (kMode == Modifier::All ? own == members[i] : own != 0) ? kLaneBits<uint32_t>[i] : 0;
    }
    block.registers.set_predicate(op.out[0], warp, kWholeWarp, holds);
  }
}

void pass(const Op&, Block&, uint32_t) {}

bool has_width(const std::optional<Slot>& slot, Width width) {
  return slot && slot->width == width;
}

void vectorize_shuffle(Binder& in) {
  const Op& op = in.op;
  const bool has_words = has_width(collective_of(op).value, Width::Word) && holds<uint32_t>(op.out[0]) &&
                         std::ranges::all_of(op.in, holds<uint32_t>);
  if (!has_words || (op.out.size() > 1 && op.out[1].width != Width::Predicate)) return;
  if (op.source->has(Modifier::Up)) use_simd<exchange<shuffle<Modifier::Up>>>(in);
  if (op.source->has(Modifier::Down)) use_simd<exchange<shuffle<Modifier::Down>>>(in);
  if (op.source->has(Modifier::Bfly)) use_simd<exchange<shuffle<Modifier::Bfly>>>(in);
  if (op.source->has(Modifier::Idx)) use_simd<exchange<shuffle<Modifier::Idx>>>(in);
}

void vectorize_vote(Binder& in) {
  const Op& op = in.op;
  const Instruction& instruction = *op.source;
  if (!instruction.has(Modifier::Sync) || !has_width(collective_of(op).value, Width::Predicate) ||
      !has_width(collective_of(op).members, Width::Word))
    return;
  if (instruction.has(Modifier::Ballot) && holds<uint32_t>(op.out[0]))
    use_simd<exchange<vote<Modifier::Ballot>>>(in);
  if (op.out[0].width != Width::Predicate) return;
  if (instruction.has(Modifier::All)) use_simd<exchange<vote<Modifier::All>>>(in);
  if (instruction.has(Modifier::Any)) use_simd<exchange<vote<Modifier::Any>>>(in);
}

}  // namespace

void vectorize_exchange(Binder& in) {
  const Op& op = in.op;
  if (op.source->opcode == Opcode::Shfl) vectorize_shuffle(in);
  if (op.source->opcode == Opcode::Vote) vectorize_vote(in);
  if (op.source->opcode == Opcode::BarWarp) use_simd<exchange<pass>>(in);
}

}  // namespace kernspect::exec
