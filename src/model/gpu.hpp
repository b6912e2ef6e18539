// A GPU with its driver, and GPUs as people name them.
#pragma once

#include <string>
#include <vector>

#include "model/target.hpp"

namespace kernspect {

// The version of CUDA that a driver supports, as nvidia-smi shows it.
struct CudaVersion {
  uint32_t major = 0;
  uint32_t minor = 0;

  auto operator<=>(const CudaVersion&) const = default;
};

struct Gpu {
  uint32_t number = 0;                             // 86 for sm_86
  std::optional<PtxVersion> max_ptx_version = {};  // the newest PTX that its driver compiles
  std::optional<CudaVersion> driver = {};

  void set_driver(CudaVersion version);
};

// Which images a device can take. The CPU device may imitate a GPU and still run only PTX, so the GPU and the
// ability to run machine code are separate facts.
struct ImageDemand {
  std::optional<Gpu> gpu = {};  // nothing if PTX for any architecture will do
  bool runs_cubins = false;

  // If set, the device needs us to link relocatable PTX for it, and to look for PTX inside a cubin.
  bool links_ptx = false;
};

struct NamedGpu {
  std::string name;        // "sm_90", or "gfx90a:xnack-"
  std::optional<Gpu> gpu;  // nothing for AMD's
};

// Parses a name such as `sm_90`, `9.0`, `90`, `H100`, `RTX 4090`, `MI300X` or `gfx90a`. Throws
// InvalidArgument for anything else.
NamedGpu parse_gpu(std::string_view text);

// Returns every NVIDIA architecture from sm_50 on.
std::vector<NamedGpu> known_gpus();

// Returns a few products that have this architecture, such as "H100, H200, GH200", or "".
std::string products_with(const NamedGpu& gpu);

// Parses a CUDA version such as "12.4" or "13". Throws for one whose PTX we do not know.
CudaVersion parse_driver(std::string_view version);

}  // namespace kernspect
