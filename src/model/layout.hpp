// Where parameters lie in a kernel's argument block.
#pragma once

#include <cassert>
#include <cstdint>

#include "model/kernel.hpp"

namespace kernspect {

// Requires: `alignment` is not 0.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  assert(alignment != 0);
  return (value + alignment - 1) / alignment * alignment;
}

inline constexpr uint32_t kMaxParamBytes = 32764;
inline constexpr uint32_t kSmallParamBytes = 4352;  // the limit before PTX 8.1

// Sets each offset and param_bytes as ptxas does for `kernel.layout_target`.
// Requires: every parameter has its size and value_alignment, and their total fits 32 bits.
void lay_out_parameters(Kernel& kernel);

}  // namespace kernspect
