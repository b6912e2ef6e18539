#pragma once

#include "exec/ir/form.hpp"

namespace kernspect::exec {

// A comparison operator is the set of outcomes for which it holds.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// Takes the comparison operator from `form`, and returns the outcomes for which it holds. For example, .le
// gives kLess | kEqual, and .leu adds kUnordered.
uint32_t take_comparison(Form& form);

template <class T>
uint32_t compare(T a, T b) {
  if (a == b) return kEqual;
  if (a < b) return kLess;
  return a > b ? kGreater : kUnordered;
}

}  // namespace kernspect::exec
