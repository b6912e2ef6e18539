// Finds the kernel's instructions whose results never change, so that they can run out of turn.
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
