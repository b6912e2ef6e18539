#include "exec/check/order/proxy_fences.hpp"

namespace kernspect::exec {
namespace {

// Whoever writes a tensor map releases it, but it is the acquire that clears what the copies have cached.
Proxy proxy_of_fence(const Instruction& instruction) {
  if (instruction.opcode != Opcode::Fence && instruction.opcode != Opcode::Membar) return Proxy::Generic;
  if (instruction.has(Modifier::Async) || instruction.has(Modifier::AsyncGeneric)) return Proxy::Async;
  const bool acquires_map = instruction.has(Modifier::TensormapGeneric) && instruction.has(Modifier::Acquire);
  return acquires_map ? Proxy::TensorMap : Proxy::Generic;
}

}  // namespace

void ProxyFences::add(const Instruction& instruction, BlockOrder& order, const Mask& lanes) {
  constexpr size_t kMostKept = 4096;
  const Proxy proxy = proxy_of_fence(instruction);
  if (proxy == Proxy::Generic) return;
  for (uint32_t warp = 0; warp < kMostWarps; ++warp) {
    if (lanes.warps[warp] == 0) continue;
    Clock clock = order.clock_of_lanes(warp, lanes.warps[warp]);
    fences_.push_back({proxy, order.now(), warp, lanes.warps[warp], std::move(clock)});
  }
  for (; fences_.size() > kMostKept; fences_.pop_front()) forgotten_ = fences_.front().time;
}

// A write that is older than a forgotten fence gets the benefit of the doubt.
bool ProxyFences::lies_between(Proxy proxy, const BlockOrder& order, uint32_t writer, Time time,
                               uint32_t lane) const {
  if (time < forgotten_) return true;
  const uint64_t key = order.key_at(writer, time);
  const auto serves = [&](const Fence& fence) {
    if (fence.proxy != proxy || fence.clock.at(key) <= time) return false;
    for (uint32_t left = fence.lanes; left != 0; left &= left - 1) {
      if (order.follows(lane, fence.warp * kWarpSize + std::countr_zero(left), fence.time)) return true;
    }
    return false;
  };
  return std::any_of(std::ranges::upper_bound(fences_, time, {}, &Fence::time), fences_.end(), serves);
}

}  // namespace kernspect::exec
