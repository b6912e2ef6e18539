// Finds the kernel's instructions whose results never change, so that they can run out of turn:
//
//   ld.param.u32  %n, [n];              the same in every block, so it runs once for many blocks
//   mov.u32       %b, %ctaid.x;         the same throughout one block, so it runs once in each
//   ld.global.u32 %v, [%p];             runs each time that a lane comes to it
//
// A result may differ from thread to thread, since a row has a column for each. Only a register that
// one instruction writes can qualify.
#pragma once

#include "model/kernel.hpp"
#include "ptx/ir.hpp"

namespace kernspect::exec {

// How often a result must be computed, from least to most.
enum class Frequency : uint8_t { Once, EachBlock, EachTime };

class InvariantFinder {
 public:
  InvariantFinder(const ptx::Body& body, const Kernel& kernel);

  Frequency frequency_of(const ptx::Instruction& instruction) const;

  // Notes that the instruction has been moved out of the kernel's body.
  void add(const ptx::Instruction& instruction, Frequency frequency);

 private:
  bool loads_parameter(const ptx::Instruction& instruction) const;
  Frequency frequency_of(std::span<const ptx::Operand> operands) const;

  const Kernel& kernel_;
  std::vector<uint32_t> writes_;
  std::vector<Frequency> frequencies_;  // by register
  uint32_t index_instructions_ = 0;
};

}  // namespace kernspect::exec
