#include "exec/state/mbarrier.hpp"

#include <cstring>

#include "base/text.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

MemoryBarrier MemoryBarrier::at(const SharedPlace& place) {
  uint64_t bits = 0;
  std::memcpy(&bits, place.host, sizeof bits);
  return unpack(bits);
}

void MemoryBarrier::store_at(const SharedPlace& place) const {
  const uint64_t bits = pack();
  std::memcpy(place.host, &bits, sizeof bits);
}

MemoryBarrier change_barrier(const SharedPlace& place, const BarrierChange& change, uint32_t lane) {
  const MemoryBarrier before = MemoryBarrier::at(place);
  MemoryBarrier barrier = before;
  barrier.bytes += change.bytes;
  if (static_cast<uint64_t>(std::abs(barrier.bytes)) > low_bits(MemoryBarrier::kCountBits)) {
    throw Fault{FindingKind::Sync, lane,
                fmt::format("the transaction count of an mbarrier comes to {}, but must stay below 2^20",
                            barrier.bytes)};
  }
  if (change.arrivals > barrier.pending) {
    const std::string message =
        fmt::format("{} arrive at an mbarrier that waits for {}", change.arrivals, barrier.pending);
    throw Fault{
        FindingKind::Sync, lane,
        message + (before.bytes == 0 ? "; has it been initialised?" : ", and " + describe_wait(before))};
  }
  barrier.expected -= std::min(change.drops, barrier.expected);
  barrier.pending -= change.arrivals;
  const bool completes = barrier.pending == 0 && barrier.bytes == 0;
  if (completes) barrier = {barrier.expected, barrier.expected, barrier.phase ^ 1};
  barrier.store_at(place);
  if (completes && place.owner->observer) place.owner->observer->complete_phase(place.offset);
  return before;
}

std::string describe_wait(const MemoryBarrier& barrier) {
  if (barrier.expected == 0) return "has not been initialised";
  std::vector<std::string> parts;
  if (barrier.pending != 0)
    parts.push_back(fmt::format("lacks {} of {}", barrier.pending, count_of(barrier.expected, "arrival")));
  if (barrier.bytes != 0) {
    parts.push_back(
        fmt::format("has a wrong transaction count, since its copies brought {} {} than expect_tx announced",
                    count_of(static_cast<uint64_t>(std::abs(barrier.bytes)), "byte"),
                    barrier.bytes > 0 ? "less" : "more"));
  }
  return join(parts, ", and ");
}

}  // namespace kernspect::exec
