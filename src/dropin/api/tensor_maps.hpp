// The tensor maps that the host encodes. model/tensor_map.hpp has what is in them.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void encode_tiled_map(void* result, uint32_t element, uint32_t rank, Address address, const uint64_t* sizes,
                      const uint64_t* strides, const uint32_t* box, const uint32_t* steps,
                      uint32_t interleave, uint32_t swizzle, uint32_t promotion, uint32_t fill);
void encode_im2col_map(void* result, uint32_t element, uint32_t rank, Address address, const uint64_t* sizes,
                       const uint64_t* strides, const int* lower_corner, const int* upper_corner,
                       uint32_t channels, uint32_t pixels, const uint32_t* steps, uint32_t interleave,
                       uint32_t swizzle, uint32_t promotion, uint32_t fill);
void replace_map_address(void* place, Address address);

}  // namespace kernspect::dropin::api
