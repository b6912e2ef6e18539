// Tells when only a relaxed flag orders a read before another block's write.
//
// CUB compacts an array in place like this: a block reads its tile, passes a barrier, and sets a flag with a
// relaxed store. The next block polls that flag, and then overwrites the tile. The memory model gives no
// order without fences, but the library counts on the read having finished by then. So such a race is only a
// warning. Which flag was polled is not followed, and a write that another block reads still needs its
// fences.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "exec/check/order/clock.hpp"

namespace kernspect::exec {

class UnfencedFlags {
 public:
  // `floor` is the time of the block's last barrier.
  void note_store(uint64_t block, Time floor, Time now) {
    std::vector<Store>& stores = stores_[block];
    if (stores.empty() || stores.back().floor != floor) stores.push_back({floor, now});
  }

  // Whether the block passed a barrier after `read`, and then set a flag no later than `poll`.
  bool lies_between(uint64_t block, Time read, Time poll) const {
    const auto stores = stores_.find(block);
    if (stores == stores_.end()) return false;
    const auto first = std::ranges::upper_bound(stores->second, read, {}, &Store::floor);
    return first != stores->second.end() && first->time <= poll;
  }

 private:
  struct Store {
    Time floor = 0;
    Time time = 0;
  };

  std::unordered_map<uint64_t, std::vector<Store>> stores_;  // by block, the first after each barrier
};

}  // namespace kernspect::exec
