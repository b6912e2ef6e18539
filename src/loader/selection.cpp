#include "loader/selection.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "loader/advice.hpp"
#include "model/amd_target.hpp"

namespace kernspect {
namespace {

Target target_of(const Image& image) {
  return image.target.value_or(Target{});
}

bool is_tegra(uint32_t number) {
  const Architecture* architecture = find_architecture(number);
  return architecture != nullptr && architecture->is_tegra;
}

bool is_too_new(const Image& image, std::optional<PtxVersion> newest) {
  return image.kind == ImageKind::Ptx && newest && image.ptx_version > newest;
}

bool is_loadable(const Image& image) {
  return image.is_readable() && image.target;
}

bool is_doubtful(const Image& image, uint32_t gpu) {
  const uint32_t number = target_of(image).number;
  return image.kind == ImageKind::Cubin && number != gpu && (is_tegra(number) || is_tegra(gpu));
}

// nvcc's manual ties --compress-mode, with which zstd came, to drivers from this one on.
constexpr CudaVersion kFirstWithZstd = {12, 4};

bool needs_zstd(const Image& image) {
  return image.container == Container::Fatbin && image.compression == Compression::Zstd;
}

// Returns why the driver cannot load an image that fits the GPU, or nothing if it can. A driver loads a cubin
// only from its own major release of CUDA, or an earlier one.
std::optional<Selection> explain_old_driver(const Image& image, const Gpu& gpu, const Toolkits& toolkits) {
  if (!gpu.driver) return std::nullopt;
  const auto toolkit = toolkits.find(image.index);
  if (toolkit != toolkits.end() && toolkit->second > gpu.driver->major) {
    return Selection{.reason = fmt::format("its {} is from CUDA {}, but the driver is for CUDA {}",
                                           describe(image), toolkit->second, gpu.driver->major),
                     .fix = fmt::format("use a driver for CUDA {}.0 or newer, or rebuild with CUDA {}",
                                        toolkit->second, gpu.driver->major)};
  }
  if (!needs_zstd(image) || *gpu.driver >= kFirstWithZstd || is_too_new(image, gpu.max_ptx_version))
    return std::nullopt;
  return Selection{
      .reason = fmt::format("its {} is compressed with zstd, which needs a driver for CUDA 12.4 or newer",
                            describe(image)),
      .fix = "use such a driver, or build with --compress-mode=speed"};
}

Selection explain_too_new(const Image& image, PtxVersion newest) {
  const PtxVersion version = image.ptx_version.value_or(PtxVersion{});
  const std::optional<std::string> driver = oldest_driver_for(version);
  return {.code = ErrorCode::UnsupportedPtxVersion,
          .reason = fmt::format("its {} is version {}, but the newest allowed is {}", describe(image),
                                to_string(version), to_string(newest)),
          .fix = driver ? fmt::format("use a driver for CUDA {} or newer", *driver) : "use a newer driver"};
}

std::string explain_mismatch(std::span<const Image* const> images, uint32_t gpu) {
  std::string reason = fmt::format("it has only {}", describe_all(images));
  for (const Image* image : images) {
    const Target target = target_of(*image);
    if (!is_loadable(*image) || target.suffix == TargetSuffix::None ||
        !runs_on(image->kind, Target{target.number}, gpu))
      continue;
    const bool is_exact = target.suffix == TargetSuffix::Exact;
    return reason + fmt::format("; {} runs only {}", to_string(target),
                                is_exact ? "on exactly that GPU" : "within its family");
  }
  return reason;
}

}  // namespace

std::string describe_all(std::span<const Image* const> images) {
  std::set<std::pair<ImageKind, std::optional<Target>>> seen;
  std::vector<std::string> descriptions;
  for (const Image* image : images) {
    if (seen.emplace(image->kind, image->target).second) descriptions.push_back(describe(*image));
  }
  constexpr size_t kMostInFull = 4;
  if (seen.size() <= kMostInFull) return descriptions.empty() ? "nothing" : join(descriptions, ", ");
  std::map<ImageKind, std::vector<std::string>> targets;
  for (const auto& [kind, target] : seen) targets[kind].push_back(target ? to_string(*target) : "unknown");
  descriptions.clear();
  for (const auto& [kind, names] : targets)
    descriptions.push_back(fmt::format("{} for {}", to_string(kind), join_targets(names)));
  return join(descriptions, ", and ");
}

std::optional<std::string> oldest_driver_for(const Image& ptx) {
  const PtxVersion version = ptx.ptx_version.value_or(PtxVersion{});
  constexpr PtxVersion kOfFirstWithZstd = {8, 4};
  return oldest_driver_for(needs_zstd(ptx) ? std::max(version, kOfFirstWithZstd) : version);
}

bool runs_on(ImageKind kind, const Target& target, uint32_t gpu) {
  if (!target.is_nvidia()) return false;
  // PTX for sm_101 is known to compile for that GPU under its newer name. Its cubins are not known to run.
  if (kind == ImageKind::Ptx && target.number != gpu && newer_name_of(target.number) == gpu) return true;
  if (target.suffix == TargetSuffix::Exact) return target.number == gpu;
  if (target.number > gpu) return false;
  if (target.suffix == TargetSuffix::Family && !are_one_family(target.number, gpu)) return false;
  return kind == ImageKind::Ptx || target.major() == Target{gpu}.major();
}

Selection select_image(std::span<const Image* const> images, const Gpu& gpu, const Toolkits& toolkits) {
  const auto rank = [&gpu](const Image& image) {
    return std::tuple(!is_doubtful(image, gpu.number), image.kind == ImageKind::Cubin, target_of(image));
  };
  const Image* best = nullptr;
  const Image* too_new = nullptr;
  std::optional<Selection> needs_newer_driver;
  for (const Image* image : images) {
    if (!is_loadable(*image) || !runs_on(image->kind, target_of(*image), gpu.number)) continue;
    if (std::optional<Selection> refusal = explain_old_driver(*image, gpu, toolkits)) {
      needs_newer_driver = std::move(refusal);
    } else if (is_too_new(*image, gpu.max_ptx_version)) {
      if (too_new == nullptr || image->ptx_version < too_new->ptx_version) too_new = image;
    } else if (best == nullptr || rank(*image) > rank(*best)) {
      best = image;
    }
  }
  if (best != nullptr && !is_doubtful(*best, gpu.number)) return {best};
  const std::string advice = advise_target(images, gpu.number, toolkit_of(images, toolkits));
  if (best != nullptr) {
    return {.image = best,
            .reason = fmt::format("NVIDIA does not promise that an {} runs on sm_{}, since one is a Tegra",
                                  describe(*best), gpu.number),
            .fix = advice};
  }
  if (needs_newer_driver) return *needs_newer_driver;
  if (too_new == nullptr) return {.reason = explain_mismatch(images, gpu.number), .fix = advice};
  Selection refusal = explain_too_new(*too_new, gpu.max_ptx_version.value_or(PtxVersion{}));
  // A cubin from the same toolkit helps only within that toolkit's major release.
  const std::optional<PtxVersion> same_release =
      newest_ptx_for_driver(gpu.driver.value_or(CudaVersion{}).major, 99);
  if (!same_release || too_new->ptx_version <= same_release) refusal.fix += ", or " + advice;
  return refusal;
}

Selection select_amd_image(std::span<const Image* const> images, const std::string& gpu) {
  const auto rank = [&gpu](const Image* image) {
    const std::string code = target_of(*image).name;
    const AmdMatch match =
        image->kind == ImageKind::Amdgpu && image->target ? match_amd_target(code, gpu) : AmdMatch::No;
    return std::pair(match, amd_processor(code) == amd_processor(gpu));
  };
  const bool has_amd_code =
      std::ranges::any_of(images, [](const Image* image) { return target_of(*image).is_amd(); });
  const std::string fix = has_amd_code ? "add --offload-arch=" + gpu : "use a build for AMD's GPUs";
  const auto best = std::ranges::max_element(images, {}, rank);
  if (best == images.end() || rank(*best).first == AmdMatch::No)
    return {.reason = fmt::format("it has only {}", describe_all(images)), .fix = fix};
  if (rank(*best).first == AmdMatch::Yes) return {*best};

  // It runs whatever the modes are if there is code for each way that they can be set.
  for (const std::string_view feature : {":sramecc", ":xnack"}) {
    if (gpu.find(feature) != std::string::npos) continue;
    const auto runs_with = [&](char sign) {
      const Selection found =
          select_amd_image(images, normalize_amd_target(gpu + std::string(feature) + sign).value_or(gpu));
      return found.image != nullptr && found.reason.empty();
    };
    if (gpu.size() < 64 && runs_with('+') && runs_with('-')) return {*best};
  }
  return {.image = *best,
          .reason = fmt::format("the {} runs only if the GPU is in that mode", describe(**best)),
          .fix = fix + ", or name the GPU with its feature flags"};
}

Selection select_image_for_cpu(std::span<const Image* const> images,
                               std::optional<PtxVersion> max_ptx_version) {
  constexpr int64_t kNewestCovered = 89;
  const auto rank = [](const Image& image) {
    const int64_t number = target_of(image).number;
    return number <= kNewestCovered ? number : -number;
  };
  const Image* best = nullptr;
  const Image* too_new = nullptr;
  for (const Image* image : images) {
    if (image->kind != ImageKind::Ptx || !image->is_readable()) continue;
    if (is_too_new(*image, max_ptx_version)) {
      too_new = image;
    } else if (best == nullptr || rank(*image) > rank(*best)) {
      best = image;
    }
  }
  if (best != nullptr) return {best};
  if (too_new != nullptr) {
    Selection refusal = explain_too_new(*too_new, max_ptx_version.value_or(PtxVersion{}));
    refusal.fix = "allow a newer version, or rebuild with an older toolkit";
    return refusal;
  }
  const bool is_hip = !images.empty() && !target_of(*images.front()).is_nvidia();
  return {.reason =
              fmt::format("the CPU device runs PTX, and there is no PTX here, only {}", describe_all(images)),
          .fix = is_hip ? "to run a HIP program without a GPU, build it with kernspect-hipcc"
                        : "rebuild with nvcc -ptx, or add -gencode arch=compute_80,code=compute_80"};
}

}  // namespace kernspect
