#include "exec/interpret/bulk/tensor_box.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

using Position = std::array<int64_t, kMostTensorAxes>;

std::optional<uint64_t> row_at(const TensorMap& map, const Position& position) {
  uint64_t address = map.address;
  for (uint32_t axis = 1; axis < map.rank(); ++axis) {
    if (position[axis] < 0 || position[axis] >= map.sizes[axis]) return std::nullopt;
    address += static_cast<uint64_t>(position[axis]) * map.strides[axis - 1];
  }
  return address;
}

Position position_of(std::span<const int64_t> coordinates) {
  Position position = {};
  std::ranges::copy(coordinates, position.begin());
  return position;
}

}  // namespace

BoxRows rows_of_tile(const TensorMap& map, std::span<const int64_t> corner) {
  BoxRows rows;
  Position position = position_of(corner);
  while (true) {
    rows.push_back(row_at(map, position));
    uint32_t axis = 1;
    for (; axis < map.rank() && (position[axis] += map.steps[axis]) >= corner[axis] + map.box[axis]; ++axis)
      position[axis] = corner[axis];
    if (axis == map.rank()) return rows;
  }
}

BoxRows rows_of_four(const TensorMap& map, std::span<const int64_t> coordinates) {
  BoxRows rows;
  for (const int64_t row : coordinates.subspan(1)) rows.push_back(row_at(map, {0, row}));
  return rows;
}

// The filter moves along each spatial axis from the lower corner to the upper one, and then to the next
// image.
BoxRows rows_of_pixels(const TensorMap& map, std::span<const int64_t> corner,
                       std::span<const int64_t> offsets) {
  BoxRows rows;
  Position filter = position_of(corner);
  while (rows.size() < map.box[1]) {
    Position tap = filter;
    for (size_t i = 0; i < offsets.size(); ++i) tap[i + 1] += offsets[i];
    rows.push_back(row_at(map, tap));
    uint32_t axis = 1;
    for (; axis < map.last_axis &&
           (filter[axis] += map.steps[axis]) >= int64_t{map.sizes[axis]} + map.upper_corner[axis - 1];
         ++axis)
      filter[axis] = map.lower_corner[axis - 1];
    if (axis == map.last_axis) ++filter[axis];
  }
  return rows;
}

}  // namespace kernspect::exec
