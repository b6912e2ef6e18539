#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

// Finds the images in `file` from their headers. The content decides the format, never the name.
// Throws unless there is at least one image.
Catalog read_catalog(const Blob& file, std::string name);

}  // namespace kernspect
