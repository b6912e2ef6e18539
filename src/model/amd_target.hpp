// AMD's target ids. An id names a processor and the modes that code was compiled for, as in
// `gfx90a:sramecc+:xnack-`. Code runs on a GPU with that processor whose modes agree, and a mode that the id
// leaves out may be either on or off. A generic processor, such as `gfx11-generic`, stands for a list of real
// ones.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kernspect {

// Returns the id in lower case, with its features in alphabetical order, or nothing if `text` is no id.
std::optional<std::string> normalize_amd_target(std::string_view text);

// Returns the target that a code object's `e_flags` name, or nothing for a processor that we do not know.
std::optional<std::string> amd_target_in_flags(uint32_t flags);

// Returns the most shared memory that one workgroup can have on `gpu`, if we know it.
std::optional<uint64_t> most_amd_shared_bytes(std::string_view gpu);

// Whether code runs on a GPU. It is `DependsOnMode` if the code needs a mode that the GPU's name leaves open.
enum class AmdMatch : uint8_t { No, DependsOnMode, Yes };

// Requires: both are normalised.
AmdMatch match_amd_target(std::string_view code, std::string_view gpu);

// Returns true if `code` is for the filter's processor, and has each feature that the filter gives.
bool matches_amd_filter(std::string_view code, std::string_view filter);

// Returns the id without its features, such as "gfx90a".
std::string_view amd_processor(std::string_view code);

// Joins sorted names of targets with spaces, and writes a run of AMD's processors as "gfx1030-1036".
std::string join_targets(std::span<const std::string> names);

}  // namespace kernspect
