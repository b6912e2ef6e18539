// What kernels call in the device's runtime, which is linked into each image.
#pragma once

#include <stdint.h>

#ifdef __HIP__
#define KERNSPECT_ON_DEVICE __attribute__((device))
#else
#define KERNSPECT_ON_DEVICE
#endif

namespace kernspect_detail {

constexpr uint32_t kWarpSize = 32;

enum class WarpOperation : uint32_t { Shuffle, Ballot, Match };

// As the mask of an operation that names no lanes, and so is for those that reach it together.
constexpr uint64_t kLanesThatArrive = uint64_t{1} << 32;

enum class PrintedKind : uint32_t { Integer, Real, Pointer, String };

struct PrintedValue {
  PrintedKind kind;
  uint64_t bits;  // an integer is extended by its own sign
};

}  // namespace kernspect_detail

extern "C" {
// A thread waits for others in each of these. The compiler's pass fills in `order`, which says where the call
// comes in its function, and it adds the steps and the polls that hip/device/lockstep.cpp explains.
KERNSPECT_ON_DEVICE void __kernspect_step(uint32_t order = 0);
KERNSPECT_ON_DEVICE void __kernspect_barrier(uint32_t order = 0);
KERNSPECT_ON_DEVICE uint32_t __kernspect_count(bool agrees, uint32_t order = 0);
KERNSPECT_ON_DEVICE void __kernspect_grid_barrier(uint32_t order = 0);
KERNSPECT_ON_DEVICE uint64_t __kernspect_warp(kernspect_detail::WarpOperation operation, uint64_t mask,
                                              uint64_t value, uint32_t source_lane, uint32_t order = 0);

KERNSPECT_ON_DEVICE __attribute__((const)) uint32_t __kernspect_lane();
KERNSPECT_ON_DEVICE uint64_t __kernspect_clock();

KERNSPECT_ON_DEVICE void __kernspect_print(const char* format, const kernspect_detail::PrintedValue* values,
                                           uint32_t count);
[[noreturn]] KERNSPECT_ON_DEVICE void __kernspect_fail_assertion(const char* condition, const char* file,
                                                                 uint32_t line);
[[noreturn]] KERNSPECT_ON_DEVICE void __kernspect_trap();
}
