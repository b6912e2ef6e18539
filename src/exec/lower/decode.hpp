// Turns an instruction into operations, by saying for each family which operands are read and written, and
// where its lanes go next. What it computes is for the two tiers to say.
#pragma once

#include "exec/lower/decoder.hpp"

namespace kernspect::exec {

// Throws Unsupported.
void decode_instruction(Decoder& in);

// Targets are basic blocks, until the function is complete.
Op make_jump(uint32_t block);
Op make_return(const FunctionContext& context);

void decode_control(Decoder& in);
void decode_barrier(Decoder& in);
void decode_call(Decoder& in);
void decode_memory(Decoder& in);
void decode_atomic(Decoder& in);
void decode_mbarrier(Decoder& in);
void decode_matrix(Decoder& in);

// For the families whose handlers find their operands through Op::operand.
Op& decode_listed(Decoder& in);
void decode_bulk(Decoder& in);
void decode_cluster(Decoder& in);
void decode_tensor_memory(Decoder& in);

}  // namespace kernspect::exec
