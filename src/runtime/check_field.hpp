// The parts of the launch check that concern one field of a struct. A field is described as a parameter of
// its own, so that the rules and the messages are those of check_argument.
#pragma once

#include "model/field_path.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect {

// Describes the field at `spot` as a parameter, with all that its declaration and the code that uses it show.
Parameter parameter_for(const Parameter& whole, const FieldSpot& spot);

// Returns the number that an enumerator's name stands for. Any other value is returned as it is.
Argument resolve_enumerator(const Kernel& kernel, const Parameter& field, const Argument& value);

// Returns the bits of `value` for a bit-field. Throws if they do not fit.
unsigned __int128 check_bit_field(const Kernel& kernel, const Parameter& whole, const FieldSpot& spot,
                                  const Argument& value);

// Throws unless the host's `array` can be copied into the field. It must have the field's size and type of
// element.
void check_contents(const Kernel& kernel, const Parameter& whole, const FieldSpot& spot,
                    const Argument& array);

}  // namespace kernspect
