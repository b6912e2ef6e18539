// Reads a field tree that stands in JSON outside a sidecar's list of kernels, as a variable's does.
#pragma once

#include "sidecar/field_json.hpp"

namespace kernspect {

// Takes what describe_field wrote. Throws, about the file `path`, if the tree contradicts itself.
Field read_layout(const Json& entry, const std::string& path);

}  // namespace kernspect
