// Which words of its parameters a kernel computes with as floats, and which as integers.
#pragma once

#include <set>

#include "ptx/bodies.hpp"

namespace kernspect::ptx {

// Four bytes of a parameter.
struct ParameterWord {
  uint32_t parameter = 0;
  uint32_t offset = 0;

  auto operator<=>(const ParameterWord&) const = default;
};

struct ArithmeticUse {
  std::set<ParameterWord> sure;      // are operands just as they were loaded
  std::set<ParameterWord> possible;  // may go into an operand
  std::set<uint32_t> any_word_of;    // parameters of which a word at a computed offset may go into one

  bool may_include(ParameterWord word) const {
    return possible.contains(word) || any_word_of.contains(word.parameter);
  }
};

// Float stands for every format that is narrower than a double.
enum class NumberKind : uint8_t { Float, Double, Integer };

using ArithmeticUses = std::map<NumberKind, ArithmeticUse>;

// Returns nothing if the kernel is invalid, or too large to follow.
// Requires: `kernel` describes `function`.
std::optional<ArithmeticUses> find_arithmetic_uses(Bodies& bodies, uint32_t function, Kernel kernel);

}  // namespace kernspect::ptx
