// One kernel, ready to run in both tiers.
#pragma once

#include "exec/compile/compiled_kernel.hpp"
#include "exec/lower/build_program.hpp"
#include "exec/memory/variables.hpp"
#include "exec/state/action.hpp"

namespace kernspect::exec {

// Safe to share between threads.
class Executable {
 public:
  // Throws if a body is invalid. `kernel` describes `function`, and gives the parameters' offsets.
  Executable(const ptx::Module& module, uint32_t function, const Kernel& kernel, Variables& variables,
             BuildOptions options);

  const Program& program() const { return *program_; }
  const Actions& actions() const { return actions_; }

  // Returns the compiled code for blocks of that shape. Each shape has its own.
  jit::CompiledKernel& compiled_for(Dim3 block);

  // Adds to `footprint` roughly the memory that this takes, and from now on that of its machine code.
  // Requires: nothing has run it yet.
  void count_in(std::atomic<uint64_t>& footprint);

 private:
  std::unique_ptr<Program> program_;
  Actions actions_;
  std::atomic<uint64_t>* footprint_ = nullptr;
  ForkSafeMutex mutex_;
  std::map<std::array<uint32_t, 3>, jit::CompiledKernel> compiled_;
};

}  // namespace kernspect::exec
