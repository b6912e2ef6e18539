// GPU architectures and PTX versions.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kernspect {

struct PtxVersion {
  uint32_t major = 0;
  uint32_t minor = 0;

  auto operator<=>(const PtxVersion&) const = default;
};

std::string to_string(PtxVersion version);
std::optional<PtxVersion> parse_ptx_version(std::string_view text);

// In order of how narrowly the code is tied to one GPU.
enum class TargetSuffix : uint8_t { None, Family, Exact };

// `sm_90a` is {90, Exact}.
struct Target {
  uint32_t number = 0;
  TargetSuffix suffix = TargetSuffix::None;

  uint32_t major() const { return number / 10; }
  auto operator<=>(const Target&) const = default;
};

std::string to_string(Target target);

// Accepts `sm_90a`, `compute_90`, `sm90`, `90` and `9.0`.
std::optional<Target> parse_target(std::string_view text);

// Whether `--arch filter` selects `target`: `sm_90` also selects `sm_90a`, but not the reverse.
bool matches_filter(Target target, Target filter);

// What we know of one architecture.
struct Architecture {
  uint32_t number;
  PtxVersion since;  // the first PTX version that can name it
  uint32_t family;   // GPUs with one value share `f` code; 0 before families existed
  bool is_tegra;     // NVIDIA does not promise that these run another GPU's cubins
};

// Null for an architecture newer than we are.
const Architecture* find_architecture(uint32_t number);

// The first PTX version that can name `target` with its suffix, if we know it.
std::optional<PtxVersion> first_ptx_version(Target target);

std::span<const Architecture> known_architectures();

// The newest PTX that the driver for CUDA `major.minor` compiles, if we know it.
std::optional<PtxVersion> newest_ptx_for_driver(uint32_t major, uint32_t minor);

// The oldest CUDA driver that compiles `version`, as "12.4", if we know it.
std::optional<std::string> oldest_driver_for(PtxVersion version);

}  // namespace kernspect
