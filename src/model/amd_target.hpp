// AMD's target ids, such as `gfx90a:sramecc+:xnack-`: a processor, and the modes that code needs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kernspect {

// In lower case, with the features in alphabetical order. Nothing if it is no target id.
std::optional<std::string> normalize_amd_target(std::string_view text);

// The target that a code object's `e_flags` name, or nothing for a processor that we do not know.
std::optional<std::string> amd_target_in_flags(uint32_t flags);

// The most shared memory that one workgroup can have there, if we know it.
std::optional<uint64_t> most_amd_shared_bytes(std::string_view gpu);

// `DependsOnMode` is for code that needs a mode which the GPU's name leaves open.
enum class AmdMatch : uint8_t { No, DependsOnMode, Yes };

// Requires: both are normalised.
AmdMatch match_amd_target(std::string_view code, std::string_view gpu);

// Whether `code` is for the filter's processor, and has each feature that the filter gives.
bool matches_amd_filter(std::string_view code, std::string_view filter);

// `code` with its feature flags left out.
std::string_view amd_processor(std::string_view code);

// Joins sorted names of targets with spaces, and writes a run of AMD's processors as "gfx1030-1036".
std::string join_targets(std::span<const std::string> names);

}  // namespace kernspect
