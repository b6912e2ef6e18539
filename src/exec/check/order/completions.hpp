// Gives each bulk copy and each product its channel (order/channels.hpp), and follows the ways to wait for
// them:
//
//   a copy to shared memory, `st.async`    the phase of its mbarrier
//   a copy to global memory                its thread's `cp.async.bulk.wait_group`
//   `wgmma`                                `wgmma.wait_group` in any warp of its warpgroup
//   `tcgen05.mma`, `.cp` and `.shift`      the phase of the mbarrier of its thread's next `tcgen05.commit`
#pragma once

#include <deque>
#include <map>

#include "exec/check/rules/mbarriers.hpp"

namespace kernspect::exec {

class Completions {
 public:
  Completions(LaunchState& state, BlockOrder& order, Mbarriers& mbarriers)
      : state_(state), order_(order), mbarriers_(mbarriers) {}

  void start_block();

  // Gives `access` its channels, and returns a time that is its alone.
  // Requires: it is asynchronous.
  Time issue(const BulkAccess& access);
  // Lets waits count `access`. It is called once its stamps are made, since a wait must not count before
  // then.
  void signal(const BulkAccess& access);

  // Does nothing unless `op` commits a group or waits for one.
  void follow_groups(const Op& op, const Mask& lanes);
  // All products that the warp has issued before this time are complete.
  Time products_done(uint32_t warp) const { return warps_[warp].done; }

 private:
  struct StoreQueue {
    Channel reads = 0;
    Channel writes = 0;
    std::deque<Time> commits = {};
  };
  struct ProductGroup {
    Time time = 0;
    Clock clock;
  };
  struct WarpProducts {
    Clock issued;
    std::deque<ProductGroup> commits;
    Time done = 0;
  };

  Channels::Operation route(const BulkAccess& access);
  Channel channel_of_products(uint32_t lane);
  void wait_for_stores(const Instruction& wait, uint32_t lane, const StoreQueue& queue);
  void wait_for_products(const Instruction& wait, uint32_t warp);

  LaunchState& state_;
  BlockOrder& order_;
  Mbarriers& mbarriers_;
  std::map<uint32_t, StoreQueue> stores_;  // by lane
  std::map<uint32_t, Channel> products_;   // by lane, which for `wgmma` is the first of its warpgroup
  std::array<WarpProducts, kMostWarps> warps_;
  bool has_products_ = false;
};

}  // namespace kernspect::exec
