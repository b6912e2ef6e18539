// Cuts a program into segments: runs of operations that can be compiled, with no way in or out between them.
//
// The interpreter does one operation for the whole block before the next, and compiled code does a whole
// segment for one vector before the next. No lane can tell, because a segment never writes memory that it may
// also read, and writes at most once. So even a kernel with races gives the same results in both tiers.
#pragma once

#include "exec/compile/segment_writer.hpp"

namespace kernspect::jit {

struct Segment {
  uint32_t first = 0;  // operations
  uint32_t end = 0;
  uint32_t part = 0;
  uint32_t work = 0;  // for the interpreter, for each warp
  RowShapes shapes = {};

  uint32_t first_window = 0;
  std::vector<exec::Site> accesses = {};
};

// Neighbouring segments that are compiled together. It is small, so that only what is hot is compiled and
// Ctrl-C never waits long.
struct Part {
  uint32_t first = 0;  // segments
  uint32_t end = 0;
  uint32_t ops = 0;
};

struct Plan {
  static constexpr uint32_t kNoSegment = UINT32_MAX;

  Layout layout;
  std::vector<Segment> segments;
  std::vector<Part> parts;
  std::vector<uint32_t> segment_at;  // for each operation, the one that starts there
  uint32_t windows = 0;
};

Plan make_plan(const exec::Program& program, Dim3 block);

}  // namespace kernspect::jit
