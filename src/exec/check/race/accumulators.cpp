#include "exec/check/race/accumulators.hpp"

namespace kernspect::exec {

void Accumulators::start_block() {
  sums_.clear();
  last_issued_ = {};
}

void Accumulators::issue(const Op& op, uint32_t first_warp, Time time) {
  sums_.resize(size_t{block_.program.rows} * block_.warps);
  for (uint32_t warp = first_warp; warp < first_warp + kWarpsInGroup; ++warp) {
    for (const Slot slot : op.out) sum_in(slot, warp) = {time, &op};
    last_issued_[warp] = time;
  }
}

void Accumulators::check_warps(const Op& op, const Mask& lanes) {
  if (!opcode_of(op)) return;
  for (uint32_t warp = 0; warp < block_.warps; ++warp) {
    if (lanes.warps[warp] != 0 && last_issued_[warp] > completions_.products_done(warp))
      check_warp(op, warp * kWarpSize + std::countr_zero(lanes.warps[warp]));
  }
}

void Accumulators::check_warp(const Op& op, uint32_t lane) {
  const uint32_t warp = lane / kWarpSize;
  const Opcode opcode = op.source->opcode;
  std::span<const Slot> sources = op.in;
  if (opcode == Opcode::WgmmaMma) sources = op.operand(1);
  if (opcode == Opcode::Selp)
    sources = sources.subspan(block_.registers.read(op.in[2], lane) != 0 ? 0 : 1, 1);
  Sum newest;
  for (const Slot slot : sources) {
    if (const Sum& sum = sum_in(slot, warp); sum.time > newest.time) newest = sum;
  }
  const bool only_copies = opcode == Opcode::Mov || opcode == Opcode::Selp;
  for (const Slot slot : op.out) sum_in(slot, warp) = only_copies ? newest : Sum{};
  if (only_copies || newest.time <= completions_.products_done(warp)) return;
  state_.log.add(Rule::Race, *newest.product, op, [&] {
    return Finding{.message = "an accumulator of wgmma is used while the product may still be running",
                   .places = {state_.log.place(op, block_.number(), lane, "use"),
                              state_.log.place(*newest.product, block_.number(), lane, "asynchronous write")},
                   .advice =
                       "put wgmma.commit_group after the product, and a wgmma.wait_group that covers its "
                       "group before the use"};
  });
}

}  // namespace kernspect::exec
