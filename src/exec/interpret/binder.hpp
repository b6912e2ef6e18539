// Gives an operation the function that interprets it. Each family has a file, which binds the forms that it
// knows and throws Unsupported for the rest. Most forms need only say what one lane computes, as `selp` does:
//
//   in.use_lanes([](Lane& x) { return x.c != 0 ? x.a : x.b; });
//
// Modifiers are taken while binding, and captured by that function if it needs them. The family may then call
// one of the vectorize functions, which swaps in a quicker handler if the form is a common one.
#pragma once

#include <algorithm>

#include "exec/ir/integer_form.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

// One lane's sources. `second` is for an operation with two results.
struct Lane {
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t c = 0;
  uint64_t d = 0;
  uint64_t second = 0;
};

using LaneFunction = std::function<uint64_t(Lane&)>;

class Binder : public Form {
 public:
  Binder(const Program& whole, const Op& bound) : Form(*bound.source), program(whole), op(bound) {}

  const Operand& operand(size_t index) const { return instruction.operands.at(index); }
  size_t operand_count() const { return instruction.operands.size(); }

  // Runs `compute` on each active lane, with the host's arithmetic set to `rounding`.
  void use_lanes(LaneFunction compute, Rounding rounding = Rounding::NearestEven);

  // Binds a collective. `finish` runs once its members have met.
  void use_meeting(Finish finish);

  // Calls `run(op, block, lane)` for each active lane.
  template <class Run>
  void use_each_lane(Run run) {
    action.run = [run](const Op& self, Block& block) {
      block.for_each_active([&](uint32_t lane) { run(self, block, lane); });
    };
  }

  // Binds a gate. `pass` says which lanes may go on.
  void use_gate(Pass pass);

  // Takes the modifiers that only say how threads meet at an instruction.
  void take_meeting() {
    take(Modifier::Sync);
    take(Modifier::Aligned);
  }

  const Program& program;
  const Op& op;
  Action action;
};

// Runs a collective. A warp whose 32 lanes are all there has nobody to wait for, so it gets `run(warp)` at
// once. The lanes of any other warp go to the block's Waits.
template <class Run>
void for_whole_warps(const Op& op, Block& block, const Run& run) {
  std::optional<Mask> partial;
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
    if (lanes == kWholeWarp) return run(warp);
    if (!partial) partial.emplace();
    partial->warps[warp] = lanes;
  });
  if (partial) block.waits.arrive_at_collective(op, *partial);
}

// The fault of a warp that has come to `op` with only `lanes`.
Fault lacks_lanes(const Op& op, uint32_t warp, uint32_t lanes);

// Binds a collective whose `run(op, block, warp)` needs all 32 lanes.
template <class Run>
void use_for_warp(Binder& in, const Run& run) {
  in.take_meeting();
  in.use_meeting(
      [run](const Op& op, Block& block, uint32_t warp, uint32_t lanes, uint32_t, const WarpValues&) {
        if (lanes != kWholeWarp) throw lacks_lanes(op, warp, lanes);
        run(op, block, warp);
      });
  in.action.run = [run](const Op& op, Block& block) {
    for_whole_warps(op, block, [&](uint32_t warp) { run(op, block, warp); });
  };
}

// Makes the fault for an instruction that we cannot run, where only the values of its operands show that.
Fault refusal_at_run(const Op& op, uint32_t lane, std::string_view reason);

// Returns what operand `index` holds in one lane, for an operation that has Op::operand.
inline uint64_t value_of(const Op& op, const Block& block, size_t index, uint32_t lane, size_t part = 0) {
  return block.registers.read(op.operand(index)[part], lane);
}

void bind_integer(Binder& in);
void bind_float(Binder& in);
void bind_comparison(Binder& in);
void bind_conversion(Binder& in);
void bind_video(Binder& in);
void bind_move(Binder& in);
void bind_memory(Binder& in);
void bind_atomic(Binder& in);
void bind_mbarrier(Binder& in);
void bind_control(Binder& in);
void bind_call(Binder& in);
void bind_warp(Binder& in);
void bind_barrier(Binder& in);
void bind_matrix(Binder& in);
void bind_warp_group(Binder& in);
void bind_tensor_memory(Binder& in);
void bind_bulk(Binder& in);
void bind_cluster(Binder& in);
void bind_texture(Binder& in);

// These need no instruction, since the end of a function or of a basic block has none of its own.
void run_jump(const Op& op, Block& block);
void run_exit(const Op& op, Block& block);
void run_return(const Op& op, Block& block);

// A function that the CUDA runtime would provide, such as vprintf, malloc, free or __assertfail.
// find_builtin() returns null for a name that is none.
using Builtin = uint64_t (*)(Block& block, uint32_t lane, std::span<const uint64_t> arguments);
Builtin find_builtin(std::string_view name, size_t argument_count);

// The widths of an operation's sources and result in bits. A source that is not read has 0.
struct IntegerWidths {
  std::array<uint32_t, 5> sources = {};
  uint32_t result = 0;
};

// The families run each instruction one lane at a time. These give the commonest forms a function that does
// the same with vector instructions, and leave all others as they are.
void vectorize_integer(Binder& in, const IntegerForm& form, const IntegerWidths& widths);
void vectorize_arithmetic(Binder& in);
void vectorize_rounding_to_tf32(Binder& in);
void vectorize_tile_load(Binder& in);
void vectorize_comparison(Binder& in);
void vectorize_memory(Binder& in);
void vectorize_exchange(Binder& in);

}  // namespace kernspect::exec
