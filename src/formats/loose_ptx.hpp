#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

// Adds the PTX module whose `.version` is at `at`, and returns where it ends, or `at` if there is none. Its
// opening comments reach back no further than `lowest`.
uint64_t read_loose_ptx(const ByteReader& in, uint64_t lowest, uint64_t at, const Origin& origin,
                        CatalogBuilder& out);

}  // namespace kernspect
