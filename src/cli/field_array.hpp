#pragma once

#include "cli/npy.hpp"
#include "model/field.hpp"

namespace kernspect::cli {

// The type and the shape with which NumPy would hold a value of this type: numbers where they are all alike,
// as in a float4, and otherwise records. What no record can describe, such as a union, is bytes.
HostArray array_form_of(const Field& field);

}  // namespace kernspect::cli
