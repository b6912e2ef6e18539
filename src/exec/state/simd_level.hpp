// The vector instructions that both tiers may use: the host's best, or less if KERNSPECT_SIMD asks for that.
#pragma once

#include <cstdint>

namespace kernspect::exec {

// With None, the interpreter goes lane by lane.
enum class SimdLevel : uint8_t { None, Baseline, Avx2, Avx512 };

// Returns the level in use. Throws if KERNSPECT_SIMD names no level.
SimdLevel simd_level();

}  // namespace kernspect::exec
