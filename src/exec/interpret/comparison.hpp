#pragma once

#include "exec/interpret/instructions.hpp"

namespace kernspect::exec {

// A comparison operator is the set of outcomes for which it holds.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// Modifier::Unknown if the instruction has none.
Modifier operator_of(const Instruction& instruction);

// 0 if the instruction has no operator.
uint32_t accepted_outcomes(const Instruction& instruction);

// Takes the operator, and returns its outcomes.
uint32_t take_comparison(Decoder& in);

template <class T>
uint32_t compare(T a, T b) {
  if (a == b) return kEqual;
  if (a < b) return kLess;
  return a > b ? kGreater : kUnordered;
}

}  // namespace kernspect::exec
