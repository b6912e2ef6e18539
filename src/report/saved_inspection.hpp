// Reads back what `inspect --json` wrote.
#pragma once

#include "base/blob.hpp"
#include "model/kernel.hpp"

namespace kernspect {

bool looks_like_json(const Blob& content);

// Throws if it is no inspection, is of a newer format, or records errors, since it may then lack kernels.
std::vector<Kernel> parse_saved_inspection(const Blob& content, const std::string& name);

}  // namespace kernspect
