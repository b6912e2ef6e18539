// Barriers in shared memory. The ISA leaves their 64 bits opaque, so the layout is our own.
#pragma once

#include "exec/ir/form.hpp"

namespace kernspect::exec {

struct MemoryBarrier {
  static constexpr uint32_t kCountBits = 20;

  uint64_t pending = 0;
  uint64_t expected = 0;
  uint64_t phase = 0;

  static MemoryBarrier unpack(uint64_t bits) {
    return {bits & low_bits(kCountBits), bits >> kCountBits & low_bits(kCountBits),
            bits >> (2 * kCountBits) & 1};
  }

  uint64_t pack() const { return pending | expected << kCountBits | phase << (2 * kCountBits); }
};

}  // namespace kernspect::exec
