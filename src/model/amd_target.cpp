#include "model/amd_target.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace kernspect {
namespace {

// The processors that run each generic target's code, from LLVM's AMDGPU guide.
constexpr auto kGeneric = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gfx9-generic", "gfx900,gfx902,gfx904,gfx906,gfx909,gfx90c"},
    {"gfx9-4-generic", "gfx942,gfx950"},
    {"gfx10-1-generic", "gfx1010,gfx1011,gfx1012,gfx1013"},
    {"gfx10-3-generic", "gfx1030,gfx1031,gfx1032,gfx1033,gfx1034,gfx1035,gfx1036"},
    {"gfx11-generic", "gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151,gfx1152,gfx1153"},
    {"gfx12-generic", "gfx1200,gfx1201"},
});

bool is_word(std::string_view text) {
  return !text.empty() && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == text.npos;
}

std::vector<std::string_view> features_of(std::string_view target) {
  const std::vector<std::string_view> parts = split(target, ':');
  return {parts.begin() + 1, parts.end()};
}

bool covers(std::string_view code, std::string_view processor) {
  if (code == processor) return true;
  const auto* row = std::ranges::find(kGeneric, code, &std::pair<std::string_view, std::string_view>::first);
  return row != kGeneric.end() && std::ranges::count(split(row->second, ','), processor) > 0;
}

}  // namespace

std::string_view amd_processor(std::string_view code) {
  return code.substr(0, code.find(':'));
}

std::optional<std::string> normalize_amd_target(std::string_view text) {
  constexpr size_t kShortest = 6;
  constexpr size_t kLongest = 100;
  const std::string lower = to_lower(text);
  std::string result(amd_processor(lower));
  if (!result.starts_with("gfx") || result.size() < kShortest || lower.size() > kLongest || !is_word(result))
    return std::nullopt;
  std::vector<std::string_view> features = features_of(lower);
  std::ranges::sort(features);
  for (const std::string_view feature : features) {
    const bool has_sign = feature.ends_with('+') || feature.ends_with('-');
    if (!has_sign || !is_word(feature.substr(0, feature.size() - 1))) return std::nullopt;
    result += ':';
    result += feature;
  }
  return result;
}

AmdMatch match_amd_target(std::string_view code, std::string_view gpu) {
  if (!covers(amd_processor(code), amd_processor(gpu))) return AmdMatch::No;
  const std::vector<std::string_view> modes = features_of(gpu);
  AmdMatch match = AmdMatch::Yes;
  for (const std::string_view needed : features_of(code)) {
    std::string opposite(needed);
    opposite.back() = needed.back() == '+' ? '-' : '+';
    if (std::ranges::count(modes, opposite) > 0) return AmdMatch::No;
    if (std::ranges::count(modes, needed) == 0) match = AmdMatch::DependsOnMode;
  }
  return match;
}

bool matches_amd_filter(std::string_view code, std::string_view filter) {
  return amd_processor(code) == amd_processor(filter) &&
         std::ranges::includes(features_of(code), features_of(filter));
}

}  // namespace kernspect
