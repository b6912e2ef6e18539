// Whether an array's elements suit the pointer that it is passed for.
//
// A type that a C++ name or a sidecar declares must be met. One that was only inferred from the code is
// weighed by how far the code proves it, since kernels do reinterpret memory on purpose:
//
//   The code               Refuses                                           Warns of
//   computes with f32      every other type                                  complex numbers of f32
//   copies single f32s     a type of another width                           the others
//   only hints at a type   nothing                                           every other type
//
// Untyped bytes always pass, and so does u8 where no type is declared. That is how a caller says "I mean it".
#pragma once

#include "model/kernel.hpp"
#include "runtime/argument.hpp"

namespace kernspect {

enum class ElementFit : uint8_t { Fits, Doubtful, Wrong };

// Requires: `argument` is a Buffer.
ElementFit fit_of_elements(const Parameter& parameter, const Argument& argument);

}  // namespace kernspect
