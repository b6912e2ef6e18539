// Turns an instruction into operations, by saying for each family which operands are read and written, and
// where its lanes go next. What it computes is for the two tiers to say.
#pragma once

#include "exec/lower/decoder.hpp"

namespace kernspect::exec {

// Adds the operations of one instruction to the program. Throws Unsupported if it has a form that we cannot
// run.
void decode_instruction(Decoder& in);

// Makes a jump to a basic block. Its target becomes the number of an operation once the function is complete.
Op make_jump(uint32_t block);
Op make_return(const FunctionContext& context);

void decode_control(Decoder& in);
void decode_barrier(Decoder& in);
void decode_call(Decoder& in);
void decode_memory(Decoder& in);
void decode_atomic(Decoder& in);
void decode_mbarrier(Decoder& in);
void decode_matrix(Decoder& in);

// Decodes an instruction of a family whose handlers find their operands through Op::operand.
Op& decode_listed(Decoder& in);
void decode_bulk(Decoder& in);
void decode_cluster(Decoder& in);
void decode_tensor_memory(Decoder& in);

}  // namespace kernspect::exec
