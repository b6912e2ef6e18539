// Shuffles and votes for warps that are whole. All 32 lanes are at the instruction, so nobody has to be
// waited for. Any other warp is left to the handler that gathers its members.
#include "exec/interpret/shuffle.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

using WarpValues = std::array<uint32_t, kWarpSize>;

uint32_t* warp_of(const Machine& machine, Slot slot, uint32_t warp) {
  return machine.registers.row<uint32_t>(slot) + size_t{warp} * kWarpSize;
}

template <auto kExchange>
void for_whole_warps(const Op& op, Machine& machine) {
  Mask partial;
  bool has_partial = false;
  for (uint32_t warp = 0, warps = machine.active_warps(); warp < warps; ++warp) {
    const uint32_t lanes = machine.active().warps[warp];
    if (lanes == kWholeWarp) {
      kExchange(op, machine, warp);
    } else if (lanes != 0) {
      partial.warps[warp] = lanes;
      has_partial = true;
    }
  }
  if (has_partial) machine.waits.arrive_at_collective(op, partial);
}

template <Modifier kMode>
void shuffle(const Op& op, Machine& machine, uint32_t warp) {
  const uint32_t* steps = warp_of(machine, op.in[0], warp);
  const uint32_t* limits = warp_of(machine, op.in[1], warp);
  WarpValues sources;
  uint32_t in_range = 0;
  for (uint32_t own = 0; own < kWarpSize; ++own) {
    const ShuffleSource source = shuffle_source(kMode, own, steps[own], limits[own]);
    sources[own] = source.lane;
    in_range |= kLaneBits<uint32_t>[own] & source.fits;
  }
  // The result may go to the row that the values are in.
  WarpValues values;
  std::copy_n(warp_of(machine, op.collective->value.value_or(Slot{}), warp), kWarpSize, values.begin());
  uint32_t* results = warp_of(machine, op.out[0], warp);
  for (size_t i = 0; i < kWarpSize; ++i) results[i] = values[sources[i]];
  if (op.out.size() > 1) machine.registers.set_predicate(op.out[1], warp, kWholeWarp, in_range);
}

template <Modifier kMode>
void vote(const Op& op, Machine& machine, uint32_t warp) {
  const Collective& collective = *op.collective;
  const uint32_t ayes = machine.registers.predicate(collective.value.value_or(Slot{}), warp);
  const uint32_t* members = warp_of(machine, collective.members.value_or(Slot{}), warp);
  if constexpr (kMode == Modifier::Ballot) {
    write_warp(warp_of(machine, op.out[0], warp), kWholeWarp, [&](size_t i) { return ayes & members[i]; });
  } else {
    uint32_t holds = 0;
    for (size_t i = 0; i < kWarpSize; ++i) {
      const uint32_t own = ayes & members[i];
      holds |= (kMode == Modifier::All ? own == members[i] : own != 0) ? kLaneBits<uint32_t>[i] : 0;
    }
    machine.registers.set_predicate(op.out[0], warp, kWholeWarp, holds);
  }
}

void pass(const Op&, Machine&, uint32_t) {}

bool has_width(const std::optional<Slot>& slot, Width width) {
  return slot && slot->width == width;
}

void vectorize_shuffle(Op& op) {
  const bool has_words = has_width(op.collective->value, Width::Word) && holds<uint32_t>(op.out[0]) &&
                         std::ranges::all_of(op.in, holds<uint32_t>);
  if (!has_words || (op.out.size() > 1 && op.out[1].width != Width::Predicate)) return;
  if (op.source->has(Modifier::Up)) use_simd<for_whole_warps<shuffle<Modifier::Up>>>(op);
  if (op.source->has(Modifier::Down)) use_simd<for_whole_warps<shuffle<Modifier::Down>>>(op);
  if (op.source->has(Modifier::Bfly)) use_simd<for_whole_warps<shuffle<Modifier::Bfly>>>(op);
  if (op.source->has(Modifier::Idx)) use_simd<for_whole_warps<shuffle<Modifier::Idx>>>(op);
}

void vectorize_vote(Op& op) {
  const Instruction& instruction = *op.source;
  if (!instruction.has(Modifier::Sync) || !has_width(op.collective->value, Width::Predicate) ||
      !has_width(op.collective->members, Width::Word))
    return;
  if (instruction.has(Modifier::Ballot) && holds<uint32_t>(op.out[0]))
    use_simd<for_whole_warps<vote<Modifier::Ballot>>>(op);
  if (op.out[0].width != Width::Predicate) return;
  if (instruction.has(Modifier::All)) use_simd<for_whole_warps<vote<Modifier::All>>>(op);
  if (instruction.has(Modifier::Any)) use_simd<for_whole_warps<vote<Modifier::Any>>>(op);
}

}  // namespace

void vectorize_exchange(Op& op) {
  if (op.source->opcode == Opcode::Shfl) vectorize_shuffle(op);
  if (op.source->opcode == Opcode::Vote) vectorize_vote(op);
  if (op.source->opcode == Opcode::BarWarp) use_simd<for_whole_warps<pass>>(op);
}

}  // namespace kernspect::exec
