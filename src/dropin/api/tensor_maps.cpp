#include "dropin/api/tensor_maps.hpp"

#include <cstring>
#include "dropin/core/gpu.hpp"
#include "model/tensor_map.hpp"

namespace kernspect::dropin::api {
namespace {

constexpr uint64_t kLongestAxis = uint64_t{1} << 32;
constexpr uint64_t kLargestBox = 228 << 10;

// Refuses with a warning that names the flaw. The status alone says only that some value is invalid, and
// there are a dozen rules.
[[noreturn]] void refuse_map(std::string_view flaw) {
  throw Refusal{Status::ErrorInvalidValue, warning(fmt::format("a tensor map was refused: {}", flaw))};
}

TensorMap map_of_tensor(uint32_t element, uint32_t rank, Address address, const uint64_t* sizes,
                        const uint64_t* strides, const uint32_t* steps) {
  require(gpu().model.number >= 90, Status::ErrorNotSupported);
  require(sizes != nullptr && steps != nullptr && (strides != nullptr || rank == 1));
  if (rank == 0 || rank > kMostTensorAxes)
    refuse_map(fmt::format("its rank is {}, but must be from 1 to 5", rank));
  TensorMap map{.address = address, .last_axis = static_cast<uint8_t>(rank - 1)};
  require(set_element_from_driver(map, element));
  for (uint32_t axis = 0; axis < rank; ++axis) {
    if (sizes[axis] > kLongestAxis) refuse_map(fmt::format("its size along axis {} is over 2^32", axis));
    // No coordinate reaches the one element that this may leave out.
    map.sizes[axis] = static_cast<uint32_t>(std::min<uint64_t>(sizes[axis], UINT32_MAX));
    map.steps[axis] = steps[axis];
    if (axis != 0) map.strides[axis - 1] = strides[axis - 1];
  }
  // A copy ignores this step, but the driver checks it like the others.
  if (steps[0] == 0 || steps[0] > 8)
    refuse_map(fmt::format("it steps by {} elements, but may by 1 to 8", steps[0]));
  return map;
}

void set_layout(TensorMap& map, uint32_t interleave, uint32_t swizzle, uint32_t promotion, uint32_t fill) {
  require(interleave <= 2 && promotion <= 3 && fill <= 1 && set_swizzle_from_driver(map, swizzle));
  map.interleave = static_cast<uint8_t>(interleave);
  map.fills_with_nan = static_cast<uint8_t>(fill);
}

void store_map(void* place, const TensorMap& map) {
  require(place != nullptr);
  if (const std::optional<std::string> flaw = find_flaw(map)) refuse_map(*flaw);
  if (gpu().model.number < 100 && (map.element >= TensorElement::Packed4 || map.atom != SwizzleAtom::Bytes16))
    refuse_map("its type of element or its swizzle needs sm_100");
  uint64_t bytes = bits_in_shared(map.element) * uint64_t{map.box[0]} / 8;
  for (uint32_t axis = 1; map.is_im2col == 0 && axis < map.rank(); ++axis)
    bytes *= map.box[axis] / map.steps[axis];
  if (bytes > kLargestBox)
    refuse_map(fmt::format("its box has {} bytes, which no shared memory holds", bytes));
  std::memcpy(place, &map, sizeof map);
}

}  // namespace

void encode_tiled_map(void* result, uint32_t element, uint32_t rank, Address address, const uint64_t* sizes,
                      const uint64_t* strides, const uint32_t* box, const uint32_t* steps,
                      uint32_t interleave, uint32_t swizzle, uint32_t promotion, uint32_t fill) {
  TensorMap map = map_of_tensor(element, rank, address, sizes, strides, steps);
  set_layout(map, interleave, swizzle, promotion, fill);
  std::copy_n(&given(box), rank, map.box.begin());
  store_map(result, map);
}

void encode_im2col_map(void* result, uint32_t element, uint32_t rank, Address address, const uint64_t* sizes,
                       const uint64_t* strides, const int* lower_corner, const int* upper_corner,
                       uint32_t channels, uint32_t pixels, const uint32_t* steps, uint32_t interleave,
                       uint32_t swizzle, uint32_t promotion, uint32_t fill) {
  TensorMap map = map_of_tensor(element, rank, address, sizes, strides, steps);
  set_layout(map, interleave, swizzle, promotion, fill);
  map.is_im2col = 1;
  map.box = {channels, pixels};
  require(lower_corner != nullptr && upper_corner != nullptr);
  for (uint32_t axis = 0; axis + 2 < rank; ++axis) {
    // The corners along all axes share 16 bits.
    const int limit = 1 << (16 / (rank - 2) - 1);
    for (const int corner : {lower_corner[axis], upper_corner[axis]}) {
      if (corner < -limit || corner >= limit)
        refuse_map(fmt::format("its corners must be from {} to {}", -limit, limit - 1));
    }
    map.lower_corner[axis] = static_cast<int16_t>(lower_corner[axis]);
    map.upper_corner[axis] = static_cast<int16_t>(upper_corner[axis]);
  }
  store_map(result, map);
}

void replace_map_address(void* place, Address address) {
  require(place != nullptr);
  TensorMap map;
  std::memcpy(&map, place, sizeof map);
  map.address = address;
  store_map(place, map);
}

}  // namespace kernspect::dropin::api
