// Follows the life of each mbarrier of a block, for the order that it gives and for the rules of its use.
//
// An arrival adds the thread's clock to the barrier's. When a phase completes, that clock becomes the one
// which a successful wait acquires. A barrier lives from `init` to `inval`, and is no ordinary memory
// meanwhile.
#pragma once

#include "exec/check/race/async_copies.hpp"

namespace kernspect::exec {

class Mbarriers {
 public:
  Mbarriers(LaunchState& state, const Block& block, BlockOrder& order, AsyncCopies& copies)
      : state_(state), block_(block), order_(order), copies_(copies) {}

  void start_block() { live_.clear(); }

  // For an operation on an mbarrier.
  void before(const Op& op, std::span<const Batch> batches);
  void after(const Op& op, std::span<const Batch> batches);

  // For any other access.
  void check_plain_access(const Batch& batch) {
    if (!live_.empty() && batch.area == Area::Shared && state_.options.sync) check_against_live(batch);
  }

 private:
  struct Live {
    const Op* init = nullptr;
    uint32_t init_lane = 0;
    Clock arrived = {};
    Clock completed = {};
    uint64_t phase = 0;
    uint64_t arrivals = 0;  // by the operation that is running
    std::optional<uint64_t> copies_phase =
        {};  // the latest to which copies were handed, until those are complete
  };

  void initialise(const Op& op, uint32_t lane, uint64_t address);
  void arrive(const Op& op, const Batch& batch, uint32_t lanes, uint64_t address, Live& barrier);
  void acquire(const Op& op, uint32_t warp, uint32_t lanes, uint64_t address, Live& barrier);
  void check_against_live(const Batch& batch);
  std::string name_at(const Op& op, uint32_t lane, uint64_t address) const;

  LaunchState& state_;
  const Block& block_;
  BlockOrder& order_;
  AsyncCopies& copies_;
  std::map<uint64_t, Live> live_;
};

}  // namespace kernspect::exec
