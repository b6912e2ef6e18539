#include "exec/grid/executable.hpp"

#include "exec/interpret/bind.hpp"
#include "exec/lower/build_program.hpp"

namespace kernspect::exec {

namespace {

BuildOptions for_the_interpreter(BuildOptions options) {
  options.require_supported = require_supported;
  return options;
}

}  // namespace

Executable::Executable(const ptx::Module& module, uint32_t function, const Kernel& kernel,
                       Variables& variables, BuildOptions options)
    : program_(build_program(module, function, kernel, variables, for_the_interpreter(options))),
      actions_(bind_program(*program_)) {}

jit::CompiledKernel& Executable::compiled_for(Dim3 block) {
  const std::lock_guard lock(mutex_);
  return compiled_.try_emplace(block.axes(), *program_, block, footprint_).first->second;
}

void Executable::count_in(std::atomic<uint64_t>& footprint) {
  // An operation also has its handler and its lists of slots on the heap.
  constexpr uint64_t kBytesPerOp = sizeof(Op) + sizeof(Action) + 128;
  constexpr uint64_t kBytesPerKernel = 2048;
  const Program& program = *program_;
  uint64_t bytes = kBytesPerKernel + kBytesPerOp * (program.ops.capacity() + program.prologue.capacity() +
                                                    program.index_ops.capacity());
  for (const auto& [function, routine] : program.routines) {
    bytes += sizeof(Routine) + sizeof(Instruction) * routine.body.instructions.capacity() +
             sizeof(ptx::Variable) * routine.body.variables.capacity();
    for (const Instruction& instruction : routine.body.instructions)
      bytes += sizeof(Operand) * instruction.operands.capacity();
  }
  footprint += bytes;
  footprint_ = &footprint;
}

}  // namespace kernspect::exec
