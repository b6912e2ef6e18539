// A GPU with its driver, and GPUs as people name them.
#pragma once

#include <string>
#include <vector>

#include "model/target.hpp"

namespace kernspect {

// As nvidia-smi shows it.
struct CudaVersion {
  uint32_t major = 0;
  uint32_t minor = 0;

  auto operator<=>(const CudaVersion&) const = default;
};

struct Gpu {
  uint32_t number = 0;                             // 86 for sm_86
  std::optional<PtxVersion> max_ptx_version = {};  // that its driver compiles
  std::optional<CudaVersion> driver = {};

  void set_driver(CudaVersion version);
};

// Which builds a device can take. The GPU that it is, or imitates, is apart from whether it runs machine
// code.
struct ImageDemand {
  std::optional<Gpu> gpu = {};  // nothing if PTX for any architecture will do
  bool runs_cubins = false;

  // Whether the device relies on us to link relocatable PTX, and takes a cubin for the PTX that it may hold.
  bool links_ptx = false;
};

struct NamedGpu {
  std::string name;        // "sm_90", or "gfx90a:xnack-"
  std::optional<Gpu> gpu;  // nothing for AMD's
};

// `sm_90`, `9.0`, `90`, `H100`, `RTX 4090`, `MI300X` or `gfx90a`. Throws for anything else.
NamedGpu parse_gpu(std::string_view text);

// Every NVIDIA architecture from sm_50 on.
std::vector<NamedGpu> known_gpus();

// "H100, H200, GH200", or "".
std::string products_with(const NamedGpu& gpu);

// "12.4" or "13". Throws for a version whose PTX we do not know.
CudaVersion parse_driver(std::string_view version);

}  // namespace kernspect
