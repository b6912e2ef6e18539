// Reads back what `inspect --json` wrote.
#pragma once

#include "base/blob.hpp"
#include "model/kernel.hpp"
#include "model/variable.hpp"

namespace kernspect {

struct SavedInspection {
  std::vector<Kernel> kernels;
  std::optional<std::vector<ModuleVariable>> variables = {};  // An older inspection does not list them.
};

bool looks_like_json(const Blob& content);

// Throws if it is no inspection, is of a newer format, or records errors, since it may then lack kernels.
SavedInspection parse_saved_inspection(const Blob& content, const std::string& name);

}  // namespace kernspect
