// What the channels of a texel mean, and how a GPU mixes several texels into one.
#pragma once

#include "exec/memory/texture.hpp"

namespace kernspect::exec {

// Four channels, each the bits of an f32 or of an integer. Those that the format lacks are zero.
using Texel = std::array<uint32_t, 4>;

// Weights are whole numbers, which add up to this.
inline constexpr int kWholeWeight = 256;

Texel decode_texel(const Texture& texture, const uint8_t* bytes);

// The colour of the border goes through the texture's format, and loses what that cannot hold.
Texel border_of(const Texture& texture);

// A weighted sum. It is only as precise as the format's own numbers, or as 16 bits for those of 8.
class Mixture {
 public:
  explicit Mixture(const Texture& texture) : texture_(texture) {}

  void add(const Texel& texel, int weight);
  Texel texel() const;

 private:
  // For a channel of fractions, the number that stands for 1 in the sum. It is 0 for a channel of floats.
  double scale_of(size_t channel) const;

  const Texture& texture_;
  std::array<double, 4> sums_ = {-0.0, -0.0, -0.0, -0.0};
};

}  // namespace kernspect::exec
