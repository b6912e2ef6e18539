// How the checker orders a bulk copy or a product, which goes on after its instruction has returned.
//
// Such an operation is like one more thread, and so it gets a key of its own in the clocks: a channel. One
// channel serves all operations that complete in the same way, such as all copies that signal one mbarrier.
// Waiting for them then just adds that channel to the waiter's clock:
//
//   time 7   cp.async.bulk [tile], ..., [full]    Its stamps have the time 7, and the channel of `full`.
//   time 9   mbarrier.try_wait [full]             The thread learns that channel up to the time 8.
//   time 9   ld.shared [tile]                     Since 7 is less than 8, the read comes after the copy.
//
// From there the knowledge travels like any other, through barriers and flags.
#pragma once

#include <algorithm>
#include <vector>

#include "exec/check/order/clock.hpp"
#include "exec/ir/mask.hpp"

namespace kernspect::exec {

using Channel = uint64_t;

class Channels {
 public:
  // The keys of channels come after those of all threads.
  explicit Channels(uint64_t blocks) : next_(blocks * kMostWarps * kWarpSize) {}

  Channel open() { return next_++; }

  // A copy to global memory may have finished reading before it has finished writing.
  struct Operation {
    Time time = 0;
    Channel reads = 0;
    Channel writes = 0;
  };
  // Requires: it is later than all before it.
  void add(const Operation& operation) { operations_.push_back(operation); }

  // Requires: an operation has been added with that time.
  Channel of(Time time, bool writes) const {
    if (operations_[last_].time != time)
      last_ = static_cast<size_t>(std::ranges::lower_bound(operations_, time, {}, &Operation::time) -
                                  operations_.begin());
    return writes ? operations_[last_].writes : operations_[last_].reads;
  }

  // Returns a clock that knows all operations of the channel that are earlier than `time`.
  static Clock up_to(Channel channel, Time time) { return Clock::of_all_under(channel, 0, time); }

 private:
  Channel next_;
  std::vector<Operation> operations_;
  mutable size_t last_ = 0;  // Neighbouring words mostly ask for the same one.
};

}  // namespace kernspect::exec
