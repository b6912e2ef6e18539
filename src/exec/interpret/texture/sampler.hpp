// Reads a texture as the programming guide's "Texture Fetching" says.
//
// Point sampling reads T[floor(x)]. Linear filtering mixes T[i] and T[i + 1] along each axis, where i and the
// weight are the whole and the fractional part of x - 0.5. The weight has 8 fractional bits. The guide does
// not say how it or the sum is rounded, so both are rounded to nearest, and a GPU may differ in the last
// bits.
#pragma once

#include "exec/memory/texture.hpp"
#include "exec/state/block_memory.hpp"

namespace kernspect::exec {

// Four channels, each the bits of an f32 or of an integer.
using Texel = std::array<uint32_t, 4>;

struct SamplePoint {
  std::array<float, 3> position = {};
  std::array<int32_t, 3> offset = {};  // in texels
  uint64_t layer = 0;
};

// Turns a direction, and the number of a cube in `layer`, into a point on one face.
SamplePoint point_on_cube(const Texture& texture, const SamplePoint& direction);

class Sampler {
 public:
  Sampler(const Texture& texture, NearbyAccesses& memory, uint32_t lane)
      : texture_(texture), memory_(memory), lane_(lane) {}

  Texel sample(const SamplePoint& point, float level) const;

  // For whole coordinates, which are neither scaled nor filtered.
  Texel fetch(const std::array<int64_t, 3>& index, uint64_t layer, float level) const;

  // One channel of each of the four texels that filtering would mix.
  Texel gather(const SamplePoint& point, size_t channel) const;

 private:
  double texel_position(const SamplePoint& point, const TextureLevel& level, uint32_t axis) const;
  float clamp_level(float level) const;
  Texel sample_level(const SamplePoint& point, const TextureLevel& level) const;
  Texel read(const TextureLevel& level, const std::array<int64_t, 3>& wanted, uint64_t layer) const;
  Texel decode(const uint8_t* bytes) const;

  const Texture& texture_;
  NearbyAccesses& memory_;
  uint32_t lane_;
};

}  // namespace kernspect::exec
