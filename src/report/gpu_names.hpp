// GPUs as people name them.
#pragma once

#include <string>
#include <vector>

#include "loader/selection.hpp"

namespace kernspect {

struct NamedGpu {
  std::string name;        // "sm_90", or "gfx90a:xnack-"
  std::optional<Gpu> gpu;  // nothing for AMD's
};

// `sm_90`, `9.0`, `90`, `H100`, `RTX 4090` or `gfx90a`. Throws for anything else.
NamedGpu parse_gpu(std::string_view text);

// Every NVIDIA architecture from sm_50 on.
std::vector<NamedGpu> known_gpus();

// "H100, H200, GH200", or "".
std::string products_with(uint32_t number);

// The newest PTX that the driver for CUDA `version`, such as "12.4", compiles.
PtxVersion parse_driver(std::string_view version);

}  // namespace kernspect
