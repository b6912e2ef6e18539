// The families of instructions. Each decodes the forms that it knows, and throws Unsupported for the rest.
#pragma once

#include "exec/lower/decoder.hpp"
#include "exec/state/machine.hpp"

namespace kernspect::exec {

using ptx::Instruction;
using ptx::Modifier;
using ptx::Opcode;
using ptx::Operand;
using ptx::OperandKind;
using ptx::Space;
using ptx::Type;

void decode_instruction(Decoder& in);

void decode_integer(Decoder& in);
void decode_bits(Decoder& in);
void decode_float(Decoder& in);
void decode_comparison(Decoder& in);
void decode_conversion(Decoder& in);
void decode_video(Decoder& in);
void decode_move(Decoder& in);
void decode_memory(Decoder& in);
void decode_atomic(Decoder& in);
void decode_mbarrier(Decoder& in);
void decode_control(Decoder& in);
void decode_call(Decoder& in);
void decode_warp(Decoder& in);
void decode_barrier(Decoder& in);
void decode_matrix(Decoder& in);

// Targets are blocks, until the function is complete.
Op make_jump(uint32_t block);
Op make_return(const FunctionContext& context);

// What the CUDA runtime would provide: vprintf, malloc, free and __assertfail. Null for any other name.
using Builtin = uint64_t (*)(Machine& machine, uint32_t lane, std::span<const uint64_t> arguments);
Builtin find_builtin(std::string_view name, size_t argument_count);

// The families define what each instruction means, one lane at a time. These give the commonest
// forms a handler that does the same with vector instructions, and leave all others as they are.
void vectorize_arithmetic(Op& op);
void vectorize_product(Op& op);
void vectorize_comparison(Op& op);
void vectorize_memory(Op& op);
void vectorize_exchange(Op& op);

}  // namespace kernspect::exec
