// What to do about code that has no image for a GPU. A flag helps only if the code's own compiler takes it.
#pragma once

#include "loader/selection.hpp"

namespace kernspect {

// Returns the major release of CUDA that made one of these images, if any of them shows it.
std::optional<uint32_t> toolkit_of(std::span<const Image* const> images, const Toolkits& toolkits);

// Returns how to give `images`, which are builds of one piece of code, a cubin for an NVIDIA GPU.
std::string advise_target(std::span<const Image* const> images, uint32_t gpu,
                          std::optional<uint32_t> toolkit);

}  // namespace kernspect
