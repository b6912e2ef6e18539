// Gives an operation the function that interprets it. Each family binds the forms that it knows, and throws
// Unsupported for the rest.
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

  // Runs `compute` on each active lane. The rounding is that of the host's own arithmetic.
  void use_lanes(LaneFunction compute, Rounding rounding = Rounding::NearestEven);

  // For a collective, which runs once its members have met.
  void use_meeting(Finish finish);

  const Program& program;
  const Op& op;
  Action action;
};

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

// These need no instruction, since the end of a function or of a basic block has none of its own.
void run_jump(const Op& op, Block& block);
void run_exit(const Op& op, Block& block);
void run_return(const Op& op, Block& block);

// What the CUDA runtime would provide: vprintf, malloc, free and __assertfail. Null for any other name.
using Builtin = uint64_t (*)(Block& block, uint32_t lane, std::span<const uint64_t> arguments);
Builtin find_builtin(std::string_view name, size_t argument_count);

// In bits, or 0 for a source that is not read.
struct IntegerWidths {
  std::array<uint32_t, 5> sources = {};
  uint32_t result = 0;
};

// The families run each instruction one lane at a time. These give the commonest forms a function that does
// the same with vector instructions, and leave all others as they are.
void vectorize_integer(Binder& in, const IntegerForm& form, const IntegerWidths& widths);
void vectorize_arithmetic(Binder& in);
void vectorize_product(Binder& in);
void vectorize_rounding_to_tf32(Binder& in);
void vectorize_tile_load(Binder& in);
void vectorize_comparison(Binder& in);
void vectorize_memory(Binder& in);
void vectorize_exchange(Binder& in);

}  // namespace kernspect::exec
