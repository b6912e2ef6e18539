// All the state of one block. None of it is on the host's stack, so the block can be suspended between any
// two rounds of its scheduler, and resumed by another thread. When a block has finished, its machine takes
// the next.
#pragma once

#include "base/digest.hpp"
#include "exec/compile/runner.hpp"
#include "exec/state/block_memory.hpp"
#include "exec/state/scheduler.hpp"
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

// Why a block has stopped running.
enum class Pause : uint8_t {
  Finished,
  Polling,    // It seems to wait for memory that someone else must change.
  Cancelled,  // The launch is stopping.
};

// What a block would do if it were left to run alone.
enum class Outlook : uint8_t {
  Unknown,
  NeedsOthers,  // It goes round in a circle until global memory changes.
  Stuck,        // It goes round in a circle whatever others do.
};

class Machine {
 public:
  explicit Machine(Launch& shared);

  void start_block(uint64_t index);

  // Runs the block on from where it paused. Throws KernelError for a fault, as the next one does.
  Pause resume();

  // Runs the block for two more rounds, and watches all that it does. It goes round in a circle if it changes
  // no memory, and the second round ends with every lane and register as it began.
  Outlook audit();

  // Roughly how much memory it takes, without the stacks, of which little is ever touched.
  uint64_t footprint() const;

  uint64_t block_number() const { return block_number_; }

  // Who polls where, and how many lanes there are. Requires: an audit has just found a circle.
  struct Poller {
    ThreadPlace place;
    uint32_t lanes = 0;
  };
  Poller poller() const { return {place_of(poll_lane_, *poll_op_), poll_lanes_}; }

  // The error for a fault of the lane that `poller` names.
  KernelError report_poller(FindingKind kind, std::string message, std::vector<ThreadPlace> others) const;

  // Says that the active lanes have read something that another thread of the block may change.
  void note_poll() { scheduler.note_poll(); }

  // The same for the memory operation `op`, whose address and result show whether it has seen anything new.
  void note_poll(const Op& op, uint64_t address);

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
  void spread_index();
  std::optional<Pause> run_round();
  bool should_give_way();
  Digest digest_of_state();
  uint32_t select(const Mask& lanes, Slot predicate, Mask& chosen) const;
  void execute(const Op& op, const Mask& lanes, uint32_t warp_count);
  uint32_t execute_from(uint32_t at, const Mask& lanes, uint32_t warp_count);
  void interpret(const jit::Segment& segment, const Mask& lanes, uint32_t warp_count);
  uint32_t execute_unless_skipped(uint32_t at);
  bool may_go_on();
  ThreadPlace place_of(uint32_t lane, const Op& op) const;
  KernelError report(const Fault& fault) const;
  Diagnostic locate(const Op& op, ErrorCode code) const;
  void warn(const Stray& stray);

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

  Scheduler::Round last_round_;
  uint32_t polling_rounds_ = 0;  // since the block last paused
  bool is_audited_ = false;
  const Op* poll_op_ = nullptr;  // the last that an audit saw
  uint32_t poll_lane_ = 0;
  uint32_t poll_lanes_ = 0;
};

}  // namespace kernspect::exec
