// Where parameters lie in a kernel's argument block. PTX gives only each parameter's size and alignment, so
// we must place them as ptxas will.
//
// That is nearly C's rule for a struct. But the block lies in constant bank 0, behind data of the driver's,
// and ptxas aligns each parameter within the bank and not within the block. Take a kernel with an int and
// then a struct that is aligned to 64 bytes:
//
//   sm_80: the block starts at 0x160, so the struct is at 0x180, which is offset 32.
//   sm_90: the block starts at 0x210, so the struct is at 0x240, which is offset 48.
//
// So one PTX file has different layouts on different GPUs. Every start is a multiple of 16, and up to that
// alignment the layout is C's everywhere.
#pragma once

#include <cassert>
#include <cstdint>

#include "model/kernel.hpp"

namespace kernspect {

// Requires: `alignment` is not 0.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  assert(alignment != 0);
  return (value + alignment - 1) / alignment * alignment;
}

inline constexpr uint32_t kMaxParamBytes = 32764;
inline constexpr uint32_t kSmallParamBytes = 4352;  // the limit before PTX 8.1

// Sets each offset and param_bytes as ptxas does for `kernel.layout_target`.
// Requires: every parameter has its size and value_alignment, and their total fits 32 bits.
void lay_out_parameters(Kernel& kernel);

}  // namespace kernspect
