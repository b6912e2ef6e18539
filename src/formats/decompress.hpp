#pragma once

#include "model/image.hpp"

namespace kernspect {

// The content of `image`: decompressed, and for PTX as clean UTF-8. `file` names it in errors.
// Requires: the image is not obfuscated.
Blob read_image(const Image& image, std::string_view file);

}  // namespace kernspect
