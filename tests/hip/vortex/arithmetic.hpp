// The instructions that read and write the registers of one lane, and nothing else.
#pragma once

#include "machine.hpp"

namespace vortex_model {

// The value that OP, OP-IMM or one of their 32-bit forms gives to rd.
uint64_t integer_result(const Machine& machine, Instruction instruction, const Lane& lane);

// The value that an AMO instruction stores. Requires: a 32-bit operand has its sign extended.
uint64_t atomic_result(Instruction instruction, uint64_t old, uint64_t operand);

// Runs OP-FP or a fused multiply-add. `rounding` is the warp's mode, for an instruction that names none.
void run_float(const Machine& machine, Instruction instruction, uint32_t rounding, Lane& lane);

// A float in a 64-bit register has ones above it.
inline constexpr uint64_t kFloatBox = 0xffffffff00000000;

}  // namespace vortex_model
