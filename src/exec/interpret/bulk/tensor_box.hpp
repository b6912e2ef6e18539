// Which part of a tensor one tensor copy moves.
//
// In shared memory the box has one row after another, before any swizzle. Each row is a run along the
// tensor's innermost axis, and all start at the same coordinate there. The modes differ in which rows they
// take.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/tensor_map.hpp"

namespace kernspect::exec {

// For each row, the address of its element 0 along the innermost axis, or nothing if it is outside the
// tensor.
using BoxRows = std::vector<std::optional<uint64_t>>;

// Returns all rows that the box spans from `corner` on.
BoxRows rows_of_tile(const TensorMap& map, std::span<const int64_t> corner);

// Returns four rows of a matrix. `coordinates` has the column, and then the numbers of the rows.
BoxRows rows_of_four(const TensorMap& map, std::span<const int64_t> coordinates);

// Returns one row for each position of a convolution's filter, from `corner` on. `offsets` picks one tap of
// the filter.
BoxRows rows_of_pixels(const TensorMap& map, std::span<const int64_t> corner,
                       std::span<const int64_t> offsets);

}  // namespace kernspect::exec
