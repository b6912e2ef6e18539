// One host thread's state for running blocks, one after another.
#pragma once

#include "devices/cpu/block_memory.hpp"
#include "devices/cpu/scheduler.hpp"
#include "devices/cpu/waits.hpp"

namespace kernspect::cpu {

class Machine {
 public:
  explicit Machine(Launch& shared);

  // False if the launch is stopping. Throws Error for a fault.
  bool run_block(uint64_t index);

  // The lanes that the current operation is for: those running, less those whose guard is false.
  const Mask& active() const { return *active_; }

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
  uint64_t clock = 0;

 private:
  uint64_t special_value(const SpecialSlot& special, uint32_t lane) const;
  void start_block(uint64_t index);
  bool run_groups();
  void execute(const Op& op);
  bool may_go_on();
  Error report(const Fault& fault) const;

  Mask all_lanes_;
  Mask guarded_;
  const Mask* active_ = &all_lanes_;
  const Op* op_ = nullptr;
  Dim3 block_index_;
  uint32_t turns_ = 0;
};

}  // namespace kernspect::cpu
