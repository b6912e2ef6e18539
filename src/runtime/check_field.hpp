// The parts of the launch check that concern one field of a struct. A field is described as a parameter of
// its own, so that the rules and the messages are those of check_argument.
#pragma once

#include "model/field_path.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect {

// All that is known of the field at `spot`, from its declaration and from the code that uses it.
Parameter parameter_for(const Parameter& whole, const FieldSpot& spot);

// The number that an enumerator's name stands for. Any other value is returned as it is.
Argument resolve_enumerator(const Kernel& kernel, const Parameter& field, const Argument& value);

// The bits of `value` for a bit-field. Throws if they do not fit.
unsigned __int128 check_bit_field(const Kernel& kernel, const Parameter& whole, const FieldSpot& spot,
                                  const Argument& value);

// Throws unless the host's `array` can be the contents of the field, whose size and element type it must
// have.
void check_contents(const Kernel& kernel, const Parameter& whole, const FieldSpot& spot,
                    const Argument& array);

}  // namespace kernspect
