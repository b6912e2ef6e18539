// The threads of a block are called lanes here, and a Mask is a set of them. It has one word for each warp,
// and one bit for each lane, so lane 37 is bit 5 of word 1.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace kernspect::exec {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kMostWarps = 32;
inline constexpr uint32_t kWarpsInGroup = 4;
inline constexpr uint32_t kWholeWarp = 0xffffffff;

constexpr uint32_t warps_in(uint64_t lanes) {
  return static_cast<uint32_t>((lanes + kWarpSize - 1) / kWarpSize);
}

// Calls `visit(index)` for each set bit, lowest first.
template <class Visit>
void for_each_bit(uint32_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
}

struct alignas(32) Mask {
  std::array<uint32_t, kMostWarps> warps = {};

  static Mask of_lane(uint32_t lane) { return of_warp(lane / kWarpSize, 1U << lane % kWarpSize); }

  static Mask of_warp(uint32_t warp, uint32_t bits) {
    Mask mask;
    mask.warps[warp] = bits;
    return mask;
  }

  bool empty() const {
    uint32_t any = 0;
    for (const uint32_t bits : warps) any |= bits;
    return any == 0;
  }

  uint32_t count() const {
    uint32_t total = 0;
    for (const uint32_t bits : warps) total += std::popcount(bits);
    return total;
  }

  // Returns the lowest lane, or 0 if the mask is empty.
  uint32_t first() const {
    for (uint32_t warp = 0; warp < kMostWarps; ++warp) {
      if (warps[warp] != 0) return warp * kWarpSize + std::countr_zero(warps[warp]);
    }
    return 0;
  }

  void add(const Mask& other) {
    for (uint32_t warp = 0; warp < kMostWarps; ++warp) warps[warp] |= other.warps[warp];
  }

  void remove(const Mask& other) {
    for (uint32_t warp = 0; warp < kMostWarps; ++warp) warps[warp] &= ~other.warps[warp];
  }

  Mask common(const Mask& other) const {
    Mask both;
    for (uint32_t warp = 0; warp < kMostWarps; ++warp) both.warps[warp] = warps[warp] & other.warps[warp];
    return both;
  }

  // Returns this mask without the lanes before `first`.
  Mask from(uint32_t first) const {
    Mask rest = *this;
    for (uint32_t warp = 0; warp < first / kWarpSize; ++warp) rest.warps[warp] = 0;
    rest.warps[first / kWarpSize] &= kWholeWarp << first % kWarpSize;
    return rest;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (uint32_t warp = 0; warp < kMostWarps; ++warp) {
      for_each_bit(warps[warp], [&](uint32_t bit) { visit(warp * kWarpSize + bit); });
    }
  }

  bool operator==(const Mask& other) const {
    uint32_t differences = 0;
    for (uint32_t warp = 0; warp < kMostWarps; ++warp) differences |= warps[warp] ^ other.warps[warp];
    return differences == 0;
  }
};

}  // namespace kernspect::exec
