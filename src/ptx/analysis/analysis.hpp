// Infers from a kernel's code which parameters are pointers, and what is done through each. PTX declares a
// pointer as a plain .u64, so only its use can tell:
//
//   ld.param.u64   %rd1, [p0];          %rd1 is based on parameter 0,
//   mul.wide.u32   %rd2, %r1, 4;        %rd2 is a multiple of 4 with no base,
//   add.s64        %rd3, %rd1, %rd2;    so %rd3 is based on parameter 0 too.
//   ld.global.f32  %f1, [%rd3];         Parameter 0 is a pointer to f32, aligned to 4, that is read.
//
// The work has two steps. follow.hpp runs the code on abstract values (value.hpp), and notes each use of one
// as an address (evidence.hpp). analysis.cpp then draws verdicts from that evidence.
//
// A pointer that goes where we cannot follow it, as into global memory or an unknown function, has *escaped*.
// Its direction is then unknown. docs/analysis.md says what the answers promise.
#pragma once

#include "ptx/bodies.hpp"

namespace kernspect::ptx {

// Fills in the facts that `kernel` lacks. Those that it has already, such as a `.ptr`, guide the analysis.
// Requires: `kernel` describes `function`.
void analyze_kernel(Bodies& bodies, uint32_t function, Kernel& kernel);

}  // namespace kernspect::ptx
