#pragma once

#include "cli/npy.hpp"
#include "model/field.hpp"

namespace kernspect::cli {

// Returns the type and the shape with which NumPy would hold a value of this type. That is an array of
// numbers where they are all alike, as in a float4, and otherwise one of records. What no record can
// describe, such as a union, is bytes.
HostArray array_form_of(const Field& field);

}  // namespace kernspect::cli
