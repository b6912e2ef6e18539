// What an image holds besides its kernels.
#pragma once

#include <map>

#include "model/image.hpp"

namespace kernspect {

inline constexpr std::string_view kDebugContent = "debug information";

// Returns the bytes of each kind of content that we can recognise, by a name for people. Throws if `content`
// is damaged.
std::map<std::string_view, uint64_t> measure_contents(ImageKind kind, const Blob& content);

}  // namespace kernspect
