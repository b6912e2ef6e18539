// All that the compiler knows of a program as a whole, for one shape of block.
#pragma once

#include <set>

#include "exec/compile/backend.hpp"
#include "exec/compile/flow.hpp"
#include "exec/compile/shape.hpp"
#include "model/launch_shape.hpp"

namespace kernspect::jit {

// What code is specialised on.
struct Layout {
  Vectors vectors = Vectors::Baseline;
  uint64_t row_bytes = 0;
  Dim3 block;
  uint64_t local_stride = 0;  // from one lane's local memory to the next
};

// What is proven of a fixed row, in every lane of every vector.
struct FixedRow {
  std::optional<Shape> shape = {};
  std::optional<uint64_t> constant = {};
  bool is_in_lane_zero = false;  // The whole block has one value, and lane 0 at least holds it.
};

// The shapes of rows in vectors of one width.
struct RowShapes {
  std::map<uint32_t, FixedRow> fixed;

  // For each block, those of its live rows that seem to be lines. This is blind to lanes that part and meet
  // again, so a region tests what it takes from here.
  std::vector<std::map<uint32_t, Shape>> guessed;
};

struct Plan {
  Plan(const exec::Program& planned, Dim3 block);

  // Requires: only one thread at a time calls it.
  const RowShapes& shapes_for(uint32_t width);

  const exec::Program& program;
  const Layout layout;
  const Flow flow;
  std::vector<bool> is_lowered;  // by operation; compiled code calls the interpreter for the others

 private:
  std::map<uint32_t, RowShapes> shapes_;  // by width
};

}  // namespace kernspect::jit
