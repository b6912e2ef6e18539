// Loads and stores between compiled code and the rows that the interpreter works on.
#pragma once

#include "exec/compile/plan.hpp"
#include "exec/compile/value.hpp"

namespace kernspect::jit {

// Returns 1 for a predicate, 32 for a Word and 64 for a Long.
uint32_t bits_in(exec::Slot slot);

// Loads the current vector's bits from a row of predicates, or from a mask.
std::string load_lane_bits(Code& code, const std::string& words);

// Sets those bits for `lanes`, and leaves the others.
void store_lane_bits(Code& code, const std::string& words, const std::string& bits, const std::string& lanes);

Value load_row(Code& code, const Layout& layout, exec::Slot slot);

// Loads a row that lies on a line, which takes only one of its lanes.
Value load_line(Code& code, const Layout& layout, exec::Slot slot, const Shape& shape);

Value load_fixed_row(Code& code, const Layout& layout, exec::Slot slot, const FixedRow& row);

// Stores `value` for the running lanes. The others keep what they have.
void store_row(const Layout& layout, exec::Slot slot, const Value& value);

}  // namespace kernspect::jit
