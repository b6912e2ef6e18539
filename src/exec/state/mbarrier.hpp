// Barriers in shared memory. The ISA leaves their 64 bits opaque, so the layout is our own.
//
// A phase completes once all arrivals are in, and asynchronous copies have brought exactly the bytes that
// were announced with `expect_tx`. A copy may be quicker than its announcement, so that count can be
// negative.
#pragma once

#include <string>

#include "exec/ir/form.hpp"
#include "exec/state/cluster.hpp"

namespace kernspect::exec {

struct MemoryBarrier {
  static constexpr uint32_t kCountBits = 20;

  uint64_t pending = 0;
  uint64_t expected = 0;
  uint64_t phase = 0;
  int64_t bytes = 0;  // that are still to come

  static MemoryBarrier unpack(uint64_t bits) {
    return {bits & low_bits(kCountBits), bits >> kCountBits & low_bits(kCountBits),
            bits >> (2 * kCountBits) & 1, static_cast<int64_t>(bits) >> (2 * kCountBits + 1)};
  }

  uint64_t pack() const {
    return pending | expected << kCountBits | phase << (2 * kCountBits) |
           static_cast<uint64_t>(bytes) << (2 * kCountBits + 1);
  }

  static MemoryBarrier at(const SharedPlace& place);
  void store_at(const SharedPlace& place) const;
};

// What one instruction does to a barrier, in this order.
struct BarrierChange {
  int64_t bytes = 0;  // that are announced, or if negative have come
  uint64_t drops = 0;
  uint64_t arrivals = 0;
};

// Applies `change`, and returns the barrier as it was before. Throws a Fault of `lane` if a count leaves its
// range.
MemoryBarrier change_barrier(const SharedPlace& place, const BarrierChange& change, uint32_t lane);

// Says what keeps the current phase from completing.
std::string describe_wait(const MemoryBarrier& barrier);

}  // namespace kernspect::exec
