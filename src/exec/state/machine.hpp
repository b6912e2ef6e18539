// One host thread's state for running blocks, one after another.
#pragma once

#include "exec/state/block_memory.hpp"
#include "exec/state/scheduler.hpp"
#include "exec/state/waits.hpp"
#include "exec/compile/runner.hpp"

namespace kernspect::exec {

// How the addresses of half a warp lie.
enum class Pattern : uint8_t { Scattered, Consecutive, Uniform };

// What is worked out once for an access whose addresses never change.
struct FixedAccess {
  bool is_known = false;
  Pattern pattern = Pattern::Scattered;
  uint32_t safe_warps = 0;  // in which every lane is aligned and within bounds
};

class Machine {
 public:
  explicit Machine(Launch& shared);

  // False if the launch is stopping. Throws Error for a fault.
  bool run_block(uint64_t index);

  // The lanes that the current operation is for: those running, less those whose guard is false.
  const Mask& active() const { return *active_; }

  // No warp from this one on has an active lane.
  uint32_t active_warps() const { return active_warps_; }

  const Mask& all_lanes() const { return all_lanes_; }

  // Of a memory operation.
  uint64_t address_of(const Op& op, uint32_t lane) const {
    return registers.read(op.in[0], lane) + static_cast<uint64_t>(op.offset);
  }

  // A fault from now on is reported at `op`.
  void blame(const Op& op) { op_ = &op; }

  // "(3,0,0)".
  std::string describe_thread(uint32_t lane) const;

  Launch& launch;
  const Program& program;
  const uint32_t warps;
  const Registers registers;
  BlockMemory memory;
  Scheduler scheduler;
  Waits waits;
  std::vector<std::vector<uint64_t>> call_stacks;  // by lane
  std::vector<FixedAccess> fixed_accesses;
  uint64_t clock = 0;

 private:
  uint64_t special_value(const SpecialSlot& special, uint32_t lane) const;
  void start_block(uint64_t index);
  void spread_index();
  bool run_groups();
  uint32_t select(const Mask& lanes, Slot predicate, Mask& chosen) const;
  void execute(const Op& op, const Mask& lanes, uint32_t warp_count);
  uint32_t execute_from(uint32_t at, const Mask& lanes, uint32_t warp_count);
  void interpret(const jit::Segment& segment, const Mask& lanes, uint32_t warp_count);
  uint32_t execute_unless_skipped(uint32_t at);
  bool may_go_on();
  ThreadPlace place_of(uint32_t lane, const Op& op) const;
  KernelError report(const Fault& fault) const;

  jit::Runner jit_;
  Mask all_lanes_;
  Mask guarded_;
  Mask unskipped_;
  const Mask* active_ = &all_lanes_;
  uint32_t active_warps_ = warps;
  const Op* op_ = nullptr;
  uint64_t block_number_ = 0;
  Dim3 block_index_ = {0, 0, 0};
  std::vector<SpecialSlot> index_rows_;  // that hold it
  bool is_index_spread_ = false;
  uint32_t turns_ = 0;
};

}  // namespace kernspect::exec
