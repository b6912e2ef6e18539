// Gives an image's kernels and variables the types that its own debug information declares.
#pragma once

#include "loader/open_image.hpp"
#include "model/variable.hpp"

namespace kernspect {

// Adds names and field trees to the parameters that `types` surely describes. The result has a warning,
// about the file `name`, for each tree that is there but cannot be used.
Diagnostics add_declared_types(const SourceTypes& types, const std::string& name, Kernel& kernel);

// Returns the user's variables in an image, without those that compilers and their libraries add.
std::vector<ModuleVariable> read_variables(const Image& image, const OpenImage& open, const std::string& name,
                                           Diagnostics& warnings);

// Gives a variable its field tree, and the type that follows from that.
// Requires: they have the same size.
void add_layout(ModuleVariable& variable, Field layout);

}  // namespace kernspect
