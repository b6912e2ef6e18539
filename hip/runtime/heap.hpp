// Makes the heap from which kernels allocate. hip/device/heap.cpp explains it.
#pragma once

#include "hip/runtime/vortex_device.hpp"

namespace kernspect::hip {

// Returns the address of an empty heap from which `size` bytes can be allocated.
uint64_t make_heap(VortexDevice& device, uint32_t size);

}  // namespace kernspect::hip
