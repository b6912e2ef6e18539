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

// An instruction that we cannot run becomes an operation that faults if it is ever reached.
// Throws if a body is invalid. `kernel` describes `function`, and gives the parameters' offsets.
std::unique_ptr<Program> build_program(const ptx::Module& module, uint32_t function, const Kernel& kernel,
                                       Variables& variables, const BuildOptions& options);

}  // namespace kernspect::exec
