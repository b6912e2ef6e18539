// Works out which of a fatbin's images a GPU would run, or why it would run none. Take a fatbin with an sm_80
// cubin and PTX for sm_80:
//
//   sm_86   runs the cubin, since machine code runs on later GPUs of the same major version.
//   sm_90   compiles the PTX, if its driver is new enough for that version of PTX.
//   sm_75   runs neither, since no code runs on an older GPU.
//
// A target with the suffix `a` or `f` is tied more narrowly; see model/target.hpp.
#pragma once

#include <map>
#include <span>

#include "base/error.hpp"
#include "model/gpu.hpp"
#include "model/image.hpp"

namespace kernspect {

// The major release of CUDA that made each cubin, by the image's index.
using Toolkits = std::map<uint32_t, uint32_t>;

struct Selection {
  const Image* image = nullptr;

  // With no image, these three say what is wrong. With an image, `reason` and `fix` are empty unless there is
  // a doubt.
  ErrorCode code = ErrorCode::UnsupportedArchitecture;
  std::string reason = {};
  std::string fix = {};
};

// Returns a list such as "sm_80 cubin, sm_80 ptx", with each kind and target once.
std::string describe_all(std::span<const Image* const> images);

// Returns the oldest CUDA driver that loads this PTX, such as "12.4", if we know it.
std::optional<std::string> oldest_driver_for(const Image& ptx);

// Returns true if an image of this kind and target runs on that GPU, given a driver that is new enough.
bool runs_on(ImageKind kind, const Target& target, uint32_t gpu);

// Chooses for one of NVIDIA's GPUs. A cubin comes before PTX, then the nearest architecture, and then `a`
// before `f` before no suffix.
Selection select_image(std::span<const Image* const> images, const Gpu& gpu, const Toolkits& toolkits);

// Chooses for one of AMD's GPUs. Code for that very processor comes before generic code.
Selection select_amd_image(std::span<const Image* const> images, const std::string& gpu);

// Chooses the PTX that the CPU device runs best, which is the newest up to sm_89, or else the oldest.
Selection select_image_for_cpu(std::span<const Image* const> images,
                               std::optional<PtxVersion> max_ptx_version);

}  // namespace kernspect
