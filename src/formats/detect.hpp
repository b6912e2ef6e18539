#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

// Finds the images in `file` from their headers. The content decides the format, never the name.
// Throws unless there is at least one image.
Catalog read_catalog(const Blob& file, std::string name);

// The same for one file among many, which may well have no images.
Catalog scan_for_images(const Blob& file, std::string name);

// Whether a file that starts with `start` is worth reading whole.
bool may_have_images(std::string_view start);

}  // namespace kernspect
