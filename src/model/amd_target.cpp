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
    {"gfx11-generic", "gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151,gfx1152,gfx1153,gfx1154"},
    {"gfx11-7-generic", "gfx1170,gfx1171,gfx1172"},
    {"gfx12-generic", "gfx1200,gfx1201"},
    {"gfx12-5-generic", "gfx1250,gfx1251"},
    {"gfx13-generic", "gfx1310"},
});

// The processors by the low byte of `e_flags`, from LLVM's ELF.h.
constexpr auto kProcessors = std::to_array<std::pair<uint32_t, std::string_view>>({
    {0x20, "gfx600"},          {0x21, "gfx601"},          {0x22, "gfx700"},        {0x23, "gfx701"},
    {0x24, "gfx702"},          {0x25, "gfx703"},          {0x26, "gfx704"},        {0x28, "gfx801"},
    {0x29, "gfx802"},          {0x2a, "gfx803"},          {0x2b, "gfx810"},        {0x2c, "gfx900"},
    {0x2d, "gfx902"},          {0x2e, "gfx904"},          {0x2f, "gfx906"},        {0x30, "gfx908"},
    {0x31, "gfx909"},          {0x32, "gfx90c"},          {0x33, "gfx1010"},       {0x34, "gfx1011"},
    {0x35, "gfx1012"},         {0x36, "gfx1030"},         {0x37, "gfx1031"},       {0x38, "gfx1032"},
    {0x39, "gfx1033"},         {0x3a, "gfx602"},          {0x3b, "gfx705"},        {0x3c, "gfx805"},
    {0x3d, "gfx1035"},         {0x3e, "gfx1034"},         {0x3f, "gfx90a"},        {0x40, "gfx940"},
    {0x41, "gfx1100"},         {0x42, "gfx1013"},         {0x43, "gfx1150"},       {0x44, "gfx1103"},
    {0x45, "gfx1036"},         {0x46, "gfx1101"},         {0x47, "gfx1102"},       {0x48, "gfx1200"},
    {0x49, "gfx1250"},         {0x4a, "gfx1151"},         {0x4b, "gfx941"},        {0x4c, "gfx942"},
    {0x4e, "gfx1201"},         {0x4f, "gfx950"},          {0x50, "gfx1310"},       {0x51, "gfx9-generic"},
    {0x52, "gfx10-1-generic"}, {0x53, "gfx10-3-generic"}, {0x54, "gfx11-generic"}, {0x55, "gfx1152"},
    {0x58, "gfx1153"},         {0x59, "gfx12-generic"},   {0x5a, "gfx1251"},       {0x5b, "gfx12-5-generic"},
    {0x5c, "gfx1172"},         {0x5d, "gfx1170"},         {0x5e, "gfx1171"},       {0x5f, "gfx9-4-generic"},
    {0x62, "gfx11-7-generic"}, {0x63, "gfx13-generic"},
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

std::optional<std::string> amd_target_in_flags(uint32_t flags) {
  const auto* row =
      std::ranges::find(kProcessors, flags & 0xff, &std::pair<uint32_t, std::string_view>::first);
  if (row == kProcessors.end()) return std::nullopt;
  // Each mode has two bits: unsupported, either, off or on.
  constexpr std::array<std::string_view, 4> kSramEcc = {"", "", ":sramecc-", ":sramecc+"};
  constexpr std::array<std::string_view, 4> kXnack = {"", "", ":xnack-", ":xnack+"};
  return std::string(row->second).append(kSramEcc[flags >> 10 & 3]).append(kXnack[flags >> 8 & 3]);
}

std::optional<uint64_t> most_amd_shared_bytes(std::string_view gpu) {
  const std::string_view processor = amd_processor(gpu);
  if (processor == "gfx950") return 160 << 10;
  const auto is_of = [processor](std::string_view family) { return processor.starts_with(family); };
  return is_of("gfx9") || is_of("gfx10") || is_of("gfx11") || is_of("gfx120")
             ? std::optional<uint64_t>(64 << 10)
             : std::nullopt;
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

std::string join_targets(std::span<const std::string> names) {
  const auto number_at = [names](size_t i) {
    return i < names.size() && names[i].starts_with("gfx") ? parse_unsigned(names[i].substr(3))
                                                           : std::nullopt;
  };
  std::vector<std::string> parts;
  for (size_t first = 0, last = 0; first < names.size(); first = ++last) {
    const std::optional<uint64_t> start = number_at(first);
    while (start && number_at(last + 1) == *start + (last + 1 - first)) ++last;
    parts.push_back(last == first ? names[first] : names[first] + "-" + names[last].substr(3));
  }
  return join(parts, " ");
}

}  // namespace kernspect
