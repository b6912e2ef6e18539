// Turns a kernel's PTX into a Program. The files of this folder are its steps:
//
//   call_graph       finds the functions that the kernel may call, callees first
//   routines         parses them, and runs optimize, inline_calls and promote_slots on their PTX
//   origins, arrays  find where the address of each access may come from
//   invariants       picks the instructions that can run once for many blocks, or once in each block
//   decode           makes operations of each instruction, with the rows that `slots` gives it
//   first_guesses    marks the loads that belong to a compare-and-swap loop
#pragma once

#include "exec/ir/program.hpp"
#include "exec/memory/variables.hpp"
#include "model/checks.hpp"

namespace kernspect::exec {

struct BuildOptions {
  bool optimize = true;

  // A checked program also has operations for instructions that change nothing here, such as the waits of
  // `cp.async`. A profile leaves the code as it is written, and `init` keeps local variables in memory.
  CheckOptions checks = {};

  uint32_t architecture = 80;
  bool has_clusters = false;
  // Throws Unsupported for an operation that cannot be run.
  void (*require_supported)(const Program&, const Op&) = nullptr;
};

// Builds the program of the kernel `function`, which `kernel` describes. Throws if a body is invalid. An
// instruction that we cannot run is no error here, but becomes an operation that faults if it is reached.
std::unique_ptr<Program> build_program(const ptx::Module& module, uint32_t function, const Kernel& kernel,
                                       Variables& variables, const BuildOptions& options);

}  // namespace kernspect::exec
