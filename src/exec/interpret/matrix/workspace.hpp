// Room for the matrices of one product. Each host thread has one, of which a product touches only a little.
#pragma once

#include <array>
#include <cstdint>

namespace kernspect::exec {

// The most lines that a factor has, and the most elements along K, which a product of single bits has.
inline constexpr size_t kMostLines = 256;
inline constexpr size_t kMostDepth = 256;
inline constexpr size_t kMostRows = 128;

struct alignas(64) Workspace {
  template <class T, size_t kCount>
  using Room = std::array<T, kCount + 48>;  // The spare part keeps them from sharing sets of the cache.

  Room<uint32_t, kMostLines * 16> packed;  // A line has at most 64 bytes.
  Room<float, kMostRows * kMostDepth> a;
  Room<float, kMostLines * kMostDepth> b;
  Room<uint32_t, kMostRows * kMostLines> d;
  Room<uint32_t, kMostRows * 16> exponents_of_a;
  Room<uint32_t, kMostLines * 16> exponents_of_b;
  Room<int32_t, kMostLines * 16> is_unusual;
  Room<float, kMostRows * kMostDepth / 2> sparse_a;
  Room<uint64_t, kMostRows> metadata;
  Room<float, kMostRows * 4> scales_of_a;
  Room<float, kMostLines * 4> scales_of_b;
  Room<uint8_t, kMostRows * kMostDepth> is_absent;
};

Workspace& workspace();

}  // namespace kernspect::exec
