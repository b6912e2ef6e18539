// Bulk copies and tensor cores reach memory by another path than ordinary stores do, which the ISA calls a
// proxy. A barrier is not enough to show them a store. A `fence.proxy` must come after the store and before
// the operation, in any thread that is ordered between the two. So each fence is kept with all that it came
// after.
#pragma once

#include <deque>

#include "exec/check/access/sites.hpp"
#include "exec/check/order/block_order.hpp"

namespace kernspect::exec {

class ProxyFences {
 public:
  // Does nothing unless the instruction is such a fence.
  void add(const Instruction& instruction, BlockOrder& order, const Mask& lanes);

  // Whether a fence for `proxy` lies between what lane `writer` did at `time`, and what `lane` does now.
  bool lies_between(Proxy proxy, const BlockOrder& order, uint32_t writer, Time time, uint32_t lane) const;

 private:
  struct Fence {
    Proxy proxy = Proxy::Async;
    Time time = 0;
    uint32_t warp = 0;
    uint32_t lanes = 0;
    Clock clock;
  };

  std::deque<Fence> fences_;
  Time forgotten_ = 0;  // the time of the newest fence that there was no room to keep
};

}  // namespace kernspect::exec
