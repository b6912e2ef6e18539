// A parameter's "tensor_map", as a sidecar and `inspect --json` both have it.
#pragma once

#include "sidecar/object_reader.hpp"

namespace kernspect {

void read_tensor_map(ObjectReader& parameter, Stated<TensorMapRule>& rule);
Json describe_as_json(const TensorMapRule& rule);

// Triton's own metadata has the box and the swizzle too, with the box under another key.
TensorBox read_tensor_box(ObjectReader& in, const std::string& key_of_sides);

}  // namespace kernspect
