#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

// Finds the fatbins, bundles, cubins, code objects and PTX that lie among other data.
void find_loose_code(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

}  // namespace kernspect
