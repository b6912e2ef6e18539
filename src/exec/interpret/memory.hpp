#pragma once

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

// A load or a store for some lanes of one warp, one lane at a time and fully checked.
void load_lanes(const Op& op, Block& block, uint32_t warp, uint32_t lanes);
void store_lanes(const Op& op, Block& block, uint32_t warp, uint32_t lanes);

}  // namespace kernspect::exec
