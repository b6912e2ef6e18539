// The order that a cluster's barrier gives, and the rule that a block must outlive all use of its memory.
//
// A block's shared memory ends when its last thread exits. If it has exited when another block comes, the
// executor stops with a fault. But the other block may just have been quick. So each block remembers its
// visitors, and at its end some thread of it must know that each of them has finished.
#pragma once

#include "exec/check/cluster_records.hpp"
#include "exec/check/launch_state.hpp"

namespace kernspect::exec {

class ClusterRules {
 public:
  ClusterRules(LaunchState& state, const Block& block, BlockOrder& order, ClusterRecords& records)
      : state_(state), block_(block), order_(order), records_(records) {}

  void start_block();
  void finish_block();

  void arrive(const Mask& lanes);
  void complete_barrier();
  void pass(const Mask& lanes);

  // Notes an access to the memory of another block, made now.
  void visit(const Batch& batch);
  void visit(uint32_t rank, uint64_t key, const Visit& visit) { records_.blocks[rank].visits[key] = visit; }

 private:
  void report(const Visit& visit);

  LaunchState& state_;
  const Block& block_;
  BlockOrder& order_;
  ClusterRecords& records_;
};

}  // namespace kernspect::exec
