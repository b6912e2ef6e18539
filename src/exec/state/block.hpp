// All the state of one block, and the steps that the interpreter takes on it. When a block has finished, the
// same object starts the next, so what is the same in every block is computed only once.
#pragma once

#include "base/digest.hpp"
#include "exec/state/action.hpp"
#include "exec/state/block_memory.hpp"
#include "exec/state/mbarrier.hpp"
#include "exec/state/scheduler.hpp"
#include "exec/state/tensor_memory.hpp"
#include "exec/state/waits.hpp"

namespace kernspect::exec {

// How the addresses of half a warp lie.
enum class Pattern : uint8_t { Scattered, Consecutive, Uniform };

// What is worked out once for an access whose addresses never change.
struct FixedAccess {
  bool is_known = false;
  Pattern pattern = Pattern::Scattered;
  uint32_t safe_warps = 0;  // in which every lane is aligned and within bounds
};

class Block {
 public:
  // The new block joins `peers`, and takes the next rank there.
  Block(Launch& shared, const Actions& bound, Cluster& peers);

  void start(uint64_t number);
  uint64_t number() const { return number_; }

  // Ends the block, once all its lanes have exited. Throws a Fault if it still has tensor memory.
  void finish() {
    if (!tensor_memory.allocations().empty()) report_tensor_leak();
  }

  Mask living_lanes() const { return scheduler.is_finished() ? Mask{} : scheduler.alive(); }

  // Checks an access to shared memory at a generic address, or at one of `.shared::cluster`, and throws a
  // Fault if it is bad.
  SharedPlace reach_shared(uint64_t address, uint64_t size, uint64_t alignment, Access access, uint32_t lane);

  // Returns the other block of this one's pair. Throws a Fault if there is none, or it has exited.
  Block& peer(uint32_t lane) const;

  // Interprets the operation that the running group is at.
  void step();

  // Does the same as step(), and tells the observer. Requires: there is an observer.
  void step_observed();

  // Interprets the operations from `first` up to `end` for some lanes of one warp, as compiled code asks.
  // Requires: none of them jumps or has to wait.
  void interpret(uint32_t first, uint32_t end, uint32_t warp, uint32_t lanes);

  // Returns the lanes that the current operation is for: those that are running, less those whose guard is
  // false.
  const Mask& active() const { return *active_; }

  // Calls `visit(warp, lanes)` for each warp that has active lanes.
  template <class Visit>
  void for_each_active_warp(const Visit& visit) const {
    const Mask& lanes = *active_;
    for (uint32_t warp = first_active_warp_, end = active_warps_; warp < end; ++warp) {
      if (lanes.warps[warp] != 0) visit(warp, lanes.warps[warp]);
    }
  }

  // Calls `visit(lane)` for each active lane.
  template <class Visit>
  void for_each_active(const Visit& visit) const {
    for_each_active_warp([&visit](uint32_t warp, uint32_t lanes) {
      for_each_bit(lanes, [&](uint32_t bit) { visit(warp * kWarpSize + bit); });
    });
  }

  const Mask& all_lanes() const { return all_lanes_; }

  // Returns the address that the memory operation `op` uses in `lane`.
  uint64_t address_of(const Op& op, uint32_t lane) const {
    return registers.read(op.in[0], lane) + static_cast<uint64_t>(op.offset);
  }

  // Says that the active lanes have read something that another thread of the block may change.
  void note_poll() { scheduler.note_poll(); }

  // The same for the memory operation `op`, whose address and result show whether it has seen anything new.
  void note_poll(const Op& op, uint64_t address);

  // Says that some lanes have found the mbarrier at `place` still in its phase. Requires: is_audited().
  void note_vain_wait(const Op& op, uint32_t lane, const SharedPlace& place);

  // During an audit, every access and every poll is seen.
  void start_audit();
  BlockMemory::Footprint end_audit();
  bool is_audited() const { return is_audited_; }

  // Returns a digest of the block's registers, stacks, barriers and groups. It leaves out shared and global
  // memory.
  Digest digest_of_state();

  // Who polled last in the last audit, and how many lanes did so together. Requires: has_poller().
  struct Poller {
    ThreadPlace place;
    uint32_t lanes = 0;
  };
  bool has_poller() const { return poll_op_ != nullptr; }
  Poller poller() const { return {place_of(poll_lane_, *poll_op_), poll_lanes_}; }

  // The mbarriers that lanes waited for in the last audit, by their offsets.
  struct VainWait {
    ThreadPlace place;
    const Op* op = nullptr;
    MemoryBarrier barrier;
  };

  const std::map<uint32_t, VainWait>& vain_waits() const { return vain_waits_; }

  // A fault from now on is reported at `op`.
  void blame(const Op& op) { op_ = &op; }
  KernelError report(const Fault& fault) const;

  // Makes the error for a finding whose first place is at `op`.
  KernelError report_at(const Op& op, Finding finding) const;
  // Makes the error for a fault of the lane that poller() names.
  KernelError report_poller(FindingKind kind, std::string message, std::vector<ThreadPlace> others) const;

  // Returns the thread's index, as in "(3,0,0)".
  std::string describe_thread(uint32_t lane) const;

  // Returns roughly how much memory the block takes. Its stacks do not count, since little of them is ever
  // touched.
  uint64_t footprint() const;

  Launch& launch;
  const Program& program;
  const Actions& actions;
  Cluster& cluster;
  const uint32_t rank;  // in that
  const uint32_t warps;
  const Registers registers;
  BlockMemory memory;
  TensorMemory tensor_memory;
  Scheduler scheduler;
  Waits waits;
  std::vector<std::vector<uint64_t>> call_stacks;  // by lane
  std::vector<FixedAccess> fixed_accesses;
  uint64_t clock = 0;
  // How much has been interpreted since someone last took this count, in the units of Action::work.
  uint64_t work = 0;
  std::unique_ptr<BlockObserver> observer;  // null unless the launch is watched

 private:
  [[noreturn]] void report_tensor_leak();
  void spread_index();
  uint32_t select(const Mask& lanes, Slot predicate, Mask& chosen) const;
  void execute(uint32_t at, const Mask& lanes, uint32_t warp_count);
  void execute_observed(uint32_t at, const Mask& lanes);
  ThreadPlace place_of(uint32_t lane, const Op& op) const;
  Diagnostic locate(const Op& op, ErrorCode code) const;
  void warn(const Stray& stray);

  Mask all_lanes_;
  Mask guarded_;
  Mask unskipped_;
  Mask one_warp_;  // empty, except while interpret() runs
  const Mask* active_ = &all_lanes_;
  uint32_t first_active_warp_ = 0;
  uint32_t active_warps_ = warps;  // No warp from this one on has an active lane.
  const Op* op_ = nullptr;
  uint64_t number_ = 0;
  Dim3 index_ = {0, 0, 0};
  std::vector<SpecialSlot> index_rows_;  // the rows that hold `index_`
  bool is_index_spread_ = false;

  bool is_audited_ = false;
  const Op* poll_op_ = nullptr;
  uint32_t poll_lane_ = 0;
  uint32_t poll_lanes_ = 0;
  std::map<uint32_t, VainWait> vain_waits_;
};

}  // namespace kernspect::exec
