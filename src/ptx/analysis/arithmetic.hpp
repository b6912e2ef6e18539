#pragma once

#include "ptx/analysis/evidence.hpp"

namespace kernspect::ptx {

// Returns what is known of the result of an instruction that does not touch memory. `sources` are its
// operands after the first.
Value evaluate(const Instruction& instruction, std::span<const Value> sources, Evidence& evidence);

Value add(const Value& a, const Value& b, Evidence& evidence);

}  // namespace kernspect::ptx
