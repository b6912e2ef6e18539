// Reads a texture as the programming guide's "Texture Fetching" says.
//
// Point sampling reads T[floor(x)]. Linear filtering mixes T[i] and T[i + 1] along each axis, where i and the
// weight are the whole and the fractional part of x - 0.5, rounded to 8 fractional bits.
//
// The guide has the weight of a corner as the product of those along each axis. On a GPU that is a whole
// number of 256ths too. It shares the 256 out along one axis after another, and rounds each time. So at (0.3,
// 0.3):
//
//   along x    179 and 77
//   along y    179 becomes 125 and 54, and 77 becomes 54 and 23
#pragma once

#include "exec/interpret/texture/texel.hpp"
#include "exec/state/block_memory.hpp"

namespace kernspect::exec {

struct SamplePoint {
  std::array<float, 3> position = {};
  std::array<int32_t, 3> offset = {};  // in texels
  uint64_t layer = 0;
};

// Turns a direction, and the number of a cube in `layer`, into a point on one face.
SamplePoint point_on_cube(const Texture& texture, const SamplePoint& direction);

// The level of detail for a step of `x` and `y` texels from one sample to its neighbours.
float level_for_gradients(const std::array<float, 3>& x, const std::array<float, 3>& y);

class Sampler {
 public:
  Sampler(const Texture& texture, NearbyAccesses& memory, uint32_t lane)
      : texture_(texture), memory_(memory), lane_(lane) {}

  // Reads the texture at `point`. If there is no `level`, the texture's bias is not added either.
  Texel sample(const SamplePoint& point, std::optional<float> level) const;

  // Reads the texel at whole coordinates, which are neither scaled nor filtered.
  Texel fetch(const std::array<int64_t, 3>& index, uint64_t layer, float level) const;

  // Returns one channel of each of the four texels that filtering would mix.
  Texel gather(const SamplePoint& point, size_t channel) const;

 private:
  double texel_position(const SamplePoint& point, const TextureLevel& level, uint32_t axis) const;
  float clamp_level(std::optional<float> level) const;
  Texel nearest(const SamplePoint& point, const TextureLevel& level) const;
  void mix(const SamplePoint& point, const TextureLevel& level, int share, Mixture& mixture) const;
  AddressMode mode_of(uint32_t axis) const;
  Texel read(const TextureLevel& level, const std::array<int64_t, 3>& wanted, uint64_t layer) const;

  const Texture& texture_;
  NearbyAccesses& memory_;
  uint32_t lane_;
};

}  // namespace kernspect::exec
