// The approximate functions of an f32, which here are correctly rounded.
//
// The interpreter rounds what the host's library gives for a double. Compiled code computes a series that is
// nearly as good, and rounds it twice: once a little lower than it may be, and once a little higher. If the
// two agree, that is the answer in both tiers. About one value in 100,000 is too near to a boundary for that,
// and is left to the interpreter.
#pragma once

#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {

// Computes the step's function of `x`, which is ex2, lg2, sin, cos, tanh or rsqrt.
Value approximate(Step& step, const Value& x);

}  // namespace kernspect::jit
