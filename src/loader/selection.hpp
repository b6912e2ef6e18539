// Which of a fatbin's images a GPU would run, and why not the others.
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

  // With an image, these are empty unless there is a doubt. Without one, they say what is wrong.
  ErrorCode code = ErrorCode::UnsupportedArchitecture;
  std::string reason = {};
  std::string fix = {};
};

// "sm_80 cubin, sm_80 ptx", with each kind and target once.
std::string describe_all(std::span<const Image* const> images);

// The oldest CUDA driver that loads this PTX, as "12.4", if we know it.
std::optional<std::string> oldest_driver_for(const Image& ptx);

// Whether code for `target` in this form runs on that GPU, the driver's version aside.
bool runs_on(ImageKind kind, const Target& target, uint32_t gpu);

// A cubin comes before PTX, then the nearest architecture, then `a` before `f` before plain.
Selection select_image(std::span<const Image* const> images, const Gpu& gpu, const Toolkits& toolkits);

// For one of AMD's GPUs. Code for that very processor comes before generic code.
Selection select_amd_image(std::span<const Image* const> images, const std::string& gpu);

// The PTX that the CPU device runs best: the newest up to sm_89, or else the oldest.
Selection select_image_for_cpu(std::span<const Image* const> images,
                               std::optional<PtxVersion> max_ptx_version);

}  // namespace kernspect
