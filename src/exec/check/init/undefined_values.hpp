// Follows undefined values through the registers and the memory of one block, and reports their use.
//
// They come from memory that nothing has written, which is the check `init`, and from a shuffle that reads a
// lane which takes no part, which belongs to `sync`.
#pragma once

#include "exec/check/init/undefined_memory.hpp"
#include "exec/check/launch_state.hpp"
#include "exec/state/observer.hpp"

namespace kernspect::exec {

class UndefinedValues {
 public:
  UndefinedValues(LaunchState& state, const Block& block, ClusterRecords& records)
      : state_(state),
        block_(block),
        registers_(block.program, block.warps),
        memory_(block, records, state.options.init) {}

  void start_block();

  // All of these come before the operation runs.
  void check_guard(const Op& op, const Mask& running);
  void compute(const Op& op, const Mask& lanes);
  void access(const Op& op, const Mask& lanes, std::span<const Batch> batches);
  void meet(uint32_t warp, std::span<const Party> parties);

  // Follows one range that a bulk access has written. `source` is null unless the range is a plain copy of
  // it.
  void write_range(const Batch& target, const Batch* source);
  // These follow a call, a return or a change to the stack. They are in undefined_calls.cpp.
  void before_call(const Op& op, const Mask& lanes);
  void after_call(const Op& op);

  void define(uint32_t lane, uint64_t address, uint64_t size) {
    memory_.generic_place(lane, address).define(size);
  }

 private:
  // Where one lane's load last found memory that was never written.
  struct Source {
    Area area = Area::Shared;
    uint64_t address = 0;
    AllocationPtr allocation;
  };

  // The arguments or results that one lane takes from one frame to another, byte by byte.
  struct Journey {
    uint32_t lane = 0;
    const Routine* callee = nullptr;
    const CallSite* site = nullptr;
    uint64_t stack_top = 0;
    std::vector<std::vector<Taint>> values = {};
  };

  void use(Slot slot, const Op& op, const Mask& lanes, std::string_view how);
  void report(Cause cause, const Op& op, uint32_t lane, std::string_view how);
  Finding describe(Cause cause, const Op& op, uint32_t lane, std::string_view how) const;
  Taint read(const Batch& batch, uint32_t lane, uint32_t offset, uint32_t size);
  void write(const Batch& batch, uint32_t lane, uint32_t offset, uint32_t size, Taint taint);
  void load(const Batch& batch);
  void store(const Batch& batch);
  void update(const Batch& batch);
  void copy(std::span<const Batch> batches, const Batch& target);

  std::vector<std::vector<Taint>> collect(const std::vector<Location>& from, uint32_t lane) const;
  void deliver(const std::vector<Location>& to, const Journey& journey);
  void restore(std::span<const Slot> slots, uint32_t lane);

  LaunchState& state_;
  const Block& block_;
  UndefinedRegisters registers_;
  UndefinedMemory memory_;
  std::map<const Op*, std::vector<Source>> sources_;  // each by lane
  std::vector<Journey> journeys_;
  std::map<uint32_t, std::vector<Taint>> saved_;  // by lane, for the registers that a recursion keeps
};

}  // namespace kernspect::exec
