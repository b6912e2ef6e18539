#pragma once

#include "base/blob.hpp"
#include "model/scalar_type.hpp"

namespace kernspect::cli {

// Returns `size` bytes of random elements: floats from 0 up to but not including 1, or any value of an
// integer type. The same seed and `ordinal` give the same bytes on every machine, and each ordinal gives
// others.
Blob random_values(ScalarType type, uint64_t size, uint64_t seed, uint32_t ordinal);

}  // namespace kernspect::cli
