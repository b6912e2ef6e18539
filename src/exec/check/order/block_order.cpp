#include "exec/check/order/block_order.hpp"

namespace kernspect::exec {

void BlockOrder::start(uint64_t block) {
  block_ = block;
  floor_ = start_of_run_ = start_ = time_.start(block);
  if (std::exchange(knowing_warps_, 0) != 0) std::ranges::fill(known_, Clock());
  all_know_the_same_ = true;
}

void BlockOrder::resume() {
  time_.resume(block_);
  start_of_run_ = time_.start_of_run();
}

void BlockOrder::sync_block() {
  floor_ = time_.tick();
  if (std::exchange(all_know_the_same_, true)) return;
  Clock all;
  for_each_bit(knowing_warps_, [&](uint32_t warp) { all.join(known_to(warp, kWholeWarp)); });
  std::ranges::fill(known_, all);
  knowing_warps_ = static_cast<uint32_t>(low_bits(warps_));
}

void BlockOrder::sync_warp(uint32_t warp, uint32_t lanes) {
  if (lanes != kWholeWarp) return learn(warp, lanes, clock_of_lanes(warp, lanes));
  warp_floors_[warp] = time_.tick();
  if (!all_know_the_same_) learn(warp, lanes, known_to(warp, lanes));
}

Clock BlockOrder::known_to(uint32_t warp, uint32_t lanes) const {
  Clock all;
  if ((knowing_warps_ >> warp & 1) == 0) return all;
  const Clock* last = &all;
  for_each_bit(lanes, [&](uint32_t bit) {
    const Clock& own = known_[warp * kWarpSize + bit];
    if (!own.is_same(*std::exchange(last, &own))) all.join(own);
  });
  return all;
}

void BlockOrder::add_floors(Clock& clock, uint32_t warp, Time floor, Time warp_floor) {
  if (floor > start_) {
    if (last_floor_.first != floor) last_floor_ = {floor, Clock::of_all_under(block_, kLaneLevels, floor)};
    clock.join(last_floor_.second);
  }
  if (warp_floor > floor) clock.join(Clock::of_all_under(prefix_of(warp), 1, warp_floor));
}

BlockOrder::Moment BlockOrder::moment_of(uint32_t lane, Time time) const {
  return {known_.empty() ? Clock() : known_[lane], floor_, warp_floors_[lane / kWarpSize], time};
}

Clock BlockOrder::clock_of(uint32_t lane, const Moment& moment) {
  Clock clock = Clock::of_all_under(key_of(block_, lane), 0, moment.time);
  add_floors(clock, lane / kWarpSize, moment.floor, moment.warp_floor);
  clock.join(moment.known);
  return clock;
}

Clock BlockOrder::clock_of_lanes(uint32_t warp, uint32_t lanes) {
  Clock clock = Clock::of_some_under(prefix_of(warp), lanes, time_.tick());
  add_floors(clock, warp, floor_, warp_floors_[warp]);
  clock.join(known_to(warp, lanes));
  return clock;
}

// Neighbouring lanes mostly know the same, and then share one join.
void BlockOrder::learn(uint32_t warp, uint32_t lanes, const Clock& clock) {
  if (clock.empty() || lanes == 0) return;
  known_.resize(size_t{warps_} * kWarpSize);
  knowing_warps_ |= 1U << warp;
  all_know_the_same_ = false;
  Clock before;
  Clock after = clock;
  for_each_bit(lanes, [&](uint32_t bit) {
    Clock& own = known_[warp * kWarpSize + bit];
    if (!own.is_same(before)) {
      after = before = own;
      after.join(clock);
    }
    own = after;
  });
}

}  // namespace kernspect::exec
