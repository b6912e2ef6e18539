#include "exec/check/rules/meetings.hpp"

#include "base/text.hpp"

namespace kernspect::exec {
namespace {

bool is_aligned_barrier(const Op& op) {
  const Opcode opcode = op.source->opcode;
  return opcode == Opcode::Bar || opcode == Opcode::BarRed || opcode == Opcode::BarArrive ||
         op.source->has(Modifier::Aligned);
}

// We inline a function once for each call, but on a GPU all those calls reach one instruction.
bool is_one_instruction(const Op& a, const Op& b) {
  return a.source->position.offset == b.source->position.offset;
}

}  // namespace

uint32_t mask_of(const Block& block, const Op& op, uint32_t lane, uint32_t present) {
  const std::optional<Slot>& members = op.collective.value_or(Collective{}).members;
  if (!members || !op.source->has(Modifier::Sync)) return present;
  return static_cast<uint32_t>(block.registers.read(*members, lane));
}

void check_masks(LaunchState& state, const Block& block, uint32_t warp, const Party& party) {
  const Op& op = *party.op;
  for_each_bit(party.lanes, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    const uint32_t mask = mask_of(block, op, lane, party.lanes);
    if ((mask >> bit & 1) != 0) return;
    state.log.add(Rule::OutsideMask, op, op, [&] {
      return Finding{
          .message = fmt::format("lane {} runs '{}', but is not in its own mask {:#010x}", bit,
                                 op.source->text, mask),
          .places = {state.log.place(op, block.number(), lane)},
          .advice =
              "the mask must name every lane that takes part; __ballot_sync() before the branch gives those"};
    });
  });
}

void BarrierRules::arrive(uint32_t barrier, uint32_t warp, std::span<const Party> parties) {
  const auto lane_of = [warp](const Party& party) {
    return warp * kWarpSize + std::countr_zero(party.lanes);
  };
  const Party& first = parties.front();
  for (const Party& other : parties.subspan(1)) {
    if (is_one_instruction(*first.op, *other.op) ||
        !(is_aligned_barrier(*first.op) || is_aligned_barrier(*other.op)))
      continue;
    const auto place = [&](const Party& party) {
      return state_.log.place(*party.op, block_.number(), lane_of(party),
                              "barrier for " + count_of(std::popcount(party.lanes), "lane"));
    };
    state_.log.add(Rule::SplitWarp, *first.op, *other.op, [&] {
      return Finding{
          .message = fmt::format("the lanes of warp {} wait at two different barriers", warp),
          .places = {place(first), place(other)},
          .advice = "all threads of a block must reach the same __syncthreads(); move it out of the branch"};
    });
  }

  // The ISA's own example has warps meet at a counted barrier from different instructions.
  if (parties.size() > 1 || !first.op->barrier.value_or(Barrier{}).is_plain() ||
      !is_aligned_barrier(*first.op))
    return;
  auto& earliest = first_arrivals_[barrier];
  if (earliest.first == nullptr) earliest = {first.op, lane_of(first)};
  if (is_one_instruction(*earliest.first, *first.op)) return;
  state_.log.add(Rule::DifferentBarriers, *earliest.first, *first.op, [&] {
    return Finding{
        .message = "the warps of a block meet each other at two different barriers",
        .places = {state_.log.place(*first.op, block_.number(), lane_of(first), "barrier"),
                   state_.log.place(*earliest.first, block_.number(), earliest.second, "barrier")},
        .advice = "PTX allows that, but CUDA C++ asks that all threads reach the same __syncthreads()"};
  });
}

}  // namespace kernspect::exec
