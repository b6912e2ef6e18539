// What the checkers of the blocks of one cluster share. A block may reach the shared memory, the tensor
// memory and the mbarriers of any other, so the records of those are kept here, by rank.
#pragma once

#include <deque>
#include <map>

#include "exec/check/order/block_order.hpp"
#include "exec/check/order/channels.hpp"
#include "exec/check/race/shadow.hpp"
#include "exec/ir/program.hpp"

namespace kernspect::exec {

class UndefinedMemory;

// An mbarrier from its `init` to its `inval`. rules/mbarriers.hpp explains the clocks.
struct LiveMbarrier {
  const Op* init = nullptr;
  uint32_t init_lane = 0;
  Channel channel = 0;  // of the bulk copies that signal it
  Clock arrived = {};
  Clock completed = {};
  uint64_t phase = 0;
  // The latest phase to which copies of `cp.async` were handed, until those are complete.
  std::optional<uint64_t> copies_phase = {};
};

// The last access that one thread or channel of another block has made to a block's memory.
struct Visit {
  Time time = 0;
  uint32_t site = 0;
  uint64_t block = 0;
  uint32_t lane = 0;
};

struct BlockRecords {
  Shadow shared;
  Shadow tensor;
  std::map<uint64_t, LiveMbarrier> mbarriers;  // by offset
  std::map<uint64_t, Visit> visits;            // by key in the clocks
  BlockOrder* order = nullptr;
  const UndefinedMemory* undefined = nullptr;
};

struct ClusterRecords {
  std::deque<BlockRecords> blocks;
  // The clocks of the cluster's barrier, which are like those of an mbarrier.
  Clock arrived;
  Clock completed;
};

}  // namespace kernspect::exec
