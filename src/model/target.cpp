#include "model/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "model/amd_target.hpp"

namespace kernspect {
namespace {

constexpr auto kArchitectures = std::to_array<Architecture>({
    {10, {1, 0}, 0, false, 0},      {11, {1, 0}, 0, false, 0},      {12, {1, 2}, 0, false, 0},
    {13, {1, 2}, 0, false, 0},      {20, {2, 0}, 0, false, 48},     {21, {2, 0}, 0, false, 48},
    {30, {3, 0}, 0, false, 48},     {32, {4, 0}, 0, true, 48},      {35, {3, 1}, 0, false, 48},
    {37, {4, 1}, 0, false, 48},     {50, {4, 0}, 0, false, 48},     {52, {4, 1}, 0, false, 48},
    {53, {4, 2}, 0, true, 48},      {60, {5, 0}, 0, false, 48},     {61, {5, 0}, 0, false, 48},
    {62, {5, 0}, 0, true, 48},      {70, {5, 1}, 0, false, 96},     {72, {6, 1}, 0, true, 96},
    {75, {6, 3}, 0, false, 64},     {80, {7, 0}, 0, false, 163},    {86, {7, 1}, 0, false, 99},
    {87, {7, 4}, 0, true, 163},     {88, {7, 3}, 0, true, 0},       {89, {7, 8}, 0, false, 99},
    {90, {7, 8}, 0, false, 227},    {100, {8, 6}, 100, false, 227}, {101, {8, 6}, 110, true, 227},
    {103, {8, 8}, 100, false, 227}, {107, {9, 4}, 100, false, 0},   {110, {9, 0}, 110, true, 227},
    {120, {8, 7}, 120, false, 99},  {121, {8, 8}, 120, false, 99},
});

std::optional<uint32_t> parse_small(std::string_view text) {
  const std::optional<uint64_t> value = parse_unsigned(text);
  if (!value || *value > 9999) return std::nullopt;
  return static_cast<uint32_t>(*value);
}

}  // namespace

std::string to_string(PtxVersion version) {
  return fmt::format("{}.{}", version.major, version.minor);
}

std::optional<PtxVersion> parse_ptx_version(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() != 2) return std::nullopt;
  const std::optional<uint32_t> major = parse_small(parts[0]);
  const std::optional<uint32_t> minor = parse_small(parts[1]);
  if (!major || !minor) return std::nullopt;
  return PtxVersion{*major, *minor};
}

Target riscv_target(uint32_t pointer_size) {
  if (pointer_size != 4 && pointer_size != 8) return {.name = "riscv"};
  return {.name = fmt::format("rv{}", pointer_size * 8)};
}

std::string to_string(const Target& target) {
  if (!target.is_nvidia()) return target.name;
  constexpr std::array kSuffixes = {"", "f", "a"};
  return fmt::format("sm_{}{}", target.number, kSuffixes[static_cast<size_t>(target.suffix)]);
}

std::optional<Target> parse_target(std::string_view text) {
  const std::string lower = to_lower(text);
  if (lower == "rv32" || lower == "rv64" || lower == "riscv") return Target{.name = lower};
  if (const std::optional<std::string> amd = normalize_amd_target(lower)) return Target{.name = *amd};
  std::string_view rest = lower;
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (!rest.starts_with(prefix)) continue;
    rest.remove_prefix(prefix.size());
    break;
  }
  TargetSuffix suffix = TargetSuffix::None;
  if (rest.ends_with('a')) suffix = TargetSuffix::Exact;
  if (rest.ends_with('f')) suffix = TargetSuffix::Family;
  if (suffix != TargetSuffix::None) rest.remove_suffix(1);

  std::optional<uint32_t> number = parse_small(rest);
  const std::optional<PtxVersion> dotted = parse_ptx_version(rest);
  if (dotted && dotted->minor < 10) number = dotted->major * 10 + dotted->minor;
  if (!number || *number < 10) return std::nullopt;
  return Target{*number, suffix};
}

bool matches_filter(const Target& target, const Target& filter) {
  if (target.is_amd() && filter.is_amd()) return matches_amd_filter(target.name, filter.name);
  if (!target.is_nvidia() || !filter.is_nvidia()) return target == filter;
  return target.number == filter.number &&
         (filter.suffix == TargetSuffix::None || filter.suffix == target.suffix);
}

const Architecture* find_architecture(uint32_t number) {
  const auto* found = std::ranges::find(kArchitectures, number, &Architecture::number);
  return found == kArchitectures.end() ? nullptr : found;
}

bool are_one_family(uint32_t a, uint32_t b) {
  const Architecture* first = find_architecture(a);
  const Architecture* second = find_architecture(b);
  return a == b ||
         (first != nullptr && second != nullptr && first->family != 0 && first->family == second->family);
}

std::optional<PtxVersion> first_ptx_version(const Target& target) {
  const Architecture* architecture = find_architecture(target.number);
  if (architecture == nullptr) return std::nullopt;
  if (target.suffix != TargetSuffix::None &&
      target.number < (target.suffix == TargetSuffix::Exact ? 90 : 100))
    return std::nullopt;
  if (target.suffix == TargetSuffix::Exact) return std::max(architecture->since, PtxVersion{8, 0});
  if (target.suffix == TargetSuffix::Family) return std::max(architecture->since, PtxVersion{8, 8});
  return architecture->since;
}

std::span<const Architecture> known_architectures() {
  return kArchitectures;
}

std::optional<PtxVersion> newest_ptx_for_driver(uint32_t major, uint32_t minor) {
  if (major < 11 || major > 13) return std::nullopt;
  if (major == 11) return PtxVersion{7, std::min(minor, 8U)};
  // CUDA 12.6 brought no new PTX.
  if (major == 12) return PtxVersion{8, std::min(minor <= 5 ? minor : minor - 1, 8U)};
  return PtxVersion{9, minor};
}

std::optional<std::string> oldest_driver_for(PtxVersion version) {
  if (version.major == 7 && version.minor <= 8) return fmt::format("11.{}", version.minor);
  if (version.major == 8 && version.minor <= 5) return fmt::format("12.{}", version.minor);
  if (version.major == 8 && version.minor <= 8) return fmt::format("12.{}", version.minor + 1);
  if (version.major == 9 && version.minor <= 5) return fmt::format("13.{}", version.minor);
  return std::nullopt;
}

}  // namespace kernspect
