#include "exec/interpret/texture/sampler.hpp"

#include <cmath>

namespace kernspect::exec {
namespace {

// Rounds down without calling `floor`. The baseline of x86-64 has no instruction for that, and a texture
// needs several for each texel.
int64_t whole_part(double value) {
  const auto cut = static_cast<int64_t>(value);
  return cut - (value < static_cast<double>(cut) ? 1 : 0);
}

// The texel before a position, and the weight of the one after it.
std::pair<int64_t, int> neighbours_of(double position) {
  const int64_t steps = whole_part((position - 0.5) * kWholeWeight + 0.5);
  return {steps >> 8, static_cast<int>(steps & (kWholeWeight - 1))};
}

int share_of(int whole, int weight) {
  return (whole * weight + kWholeWeight / 2) / kWholeWeight;
}

// Corner n is the further texel along each axis whose bit is set in n.
int weight_of_corner(uint32_t corner, const std::array<int, 3>& weights, int whole) {
  const auto narrow = [&](uint32_t axis, bool rounds_further) {
    const int rounded = share_of(whole, rounds_further ? weights[axis] : kWholeWeight - weights[axis]);
    whole = ((corner >> axis & 1) != 0) == rounds_further ? rounded : whole - rounded;
  };
  narrow(2, true);
  narrow(0, true);
  narrow(1, (corner & 1) != 0);
  return whole;
}

// Estimates the length of a vector as a GPU does, with no square root.
float rough_length(std::array<float, 3> sides) {
  for (float& side : sides) side = std::abs(side);
  std::ranges::sort(sides,
                    [](float a, float b) { return std::bit_cast<uint32_t>(a) > std::bit_cast<uint32_t>(b); });
  return sides[0] + sides[1] * 11 / 32 + sides[2] / 4;
}

// Brings `index` within `size` as the address mode says. Returns nothing for the border.
std::optional<int64_t> apply_mode(AddressMode mode, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  const auto modulo = [index](int64_t period) { return (index % period + period) % period; };
  switch (mode) {
    case AddressMode::Wrap: return modulo(size);
    case AddressMode::Mirror: return std::min(modulo(2 * size), 2 * size - 1 - modulo(2 * size));
    case AddressMode::Clamp: return std::clamp<int64_t>(index, 0, size - 1);
    default: return std::nullopt;
  }
}

}  // namespace

SamplePoint point_on_cube(const Texture& texture, const SamplePoint& direction) {
  constexpr uint64_t kFaces = 6;
  const auto [x, y, z] = direction.position;
  uint64_t face = z >= 0 ? 4 : 5;
  std::array<float, 3> on_face = {z >= 0 ? x : -x, -y, std::abs(z)};  // s, t and what divides both
  if (std::abs(x) > std::abs(y) && std::abs(x) > std::abs(z)) {
    face = x >= 0 ? 0 : 1;
    on_face = {x >= 0 ? -z : z, -y, std::abs(x)};
  } else if (std::abs(y) > std::abs(z)) {
    face = y >= 0 ? 2 : 3;
    on_face = {x, y >= 0 ? z : -z, std::abs(y)};
  }
  const uint64_t cube = std::min(direction.layer, texture.levels[0].size[2] / kFaces - 1);
  return {{(on_face[0] / on_face[2] + 1) / 2, (on_face[1] / on_face[2] + 1) / 2}, {}, cube * kFaces + face};
}

// The two diagonals count too, at about 1 / sqrt(2) of their length.
float level_for_gradients(const std::array<float, 3>& x, const std::array<float, 3>& y) {
  const auto diagonal = [&](float sign) {
    return rough_length({x[0] + sign * y[0], x[1] + sign * y[1], x[2] + sign * y[2]}) * 11 / 16;
  };
  return std::log2(std::max({rough_length(x), rough_length(y), diagonal(1), diagonal(-1)}));
}

AddressMode Sampler::mode_of(uint32_t axis) const {
  if (texture_.is_linear_memory) return AddressMode::Border;
  const AddressMode mode = texture_.modes[axis];
  const bool is_scaled = texture_.has_normalized_coordinates || texture_.is_cube;
  return is_scaled || mode == AddressMode::Border ? mode : AddressMode::Clamp;
}

double Sampler::texel_position(const SamplePoint& point, const TextureLevel& level, uint32_t axis) const {
  // A float that is this great is an even number, as are all beyond it, so a texture that repeats cannot
  // tell.
  constexpr float kFarthest = 0x1p25F;
  const float given = point.position[axis];
  const double place =
      std::abs(given) >= std::numeric_limits<float>::min() ? std::clamp(given, -kFarthest, kFarthest) : 0;
  const bool is_scaled = texture_.has_normalized_coordinates || texture_.is_cube;
  return place * (is_scaled ? static_cast<double>(level.size[axis]) : 1) + point.offset[axis];
}

float Sampler::clamp_level(std::optional<float> level) const {
  const float biased = level ? std::trunc(*level * kWholeWeight) / kWholeWeight + texture_.level_bias : 0;
  const float wanted = std::fmin(std::fmax(biased, texture_.lowest_level), texture_.highest_level);
  return std::fmin(std::fmax(wanted, 0.0F), static_cast<float>(texture_.levels.size() - 1));
}

Texel Sampler::sample(const SamplePoint& point, std::optional<float> level) const {
  const float clamped = texture_.levels.size() > 1 ? clamp_level(level) : 0;
  const int steps =
      static_cast<int>(clamped * kWholeWeight) + (texture_.filters_levels ? 0 : kWholeWeight / 2);
  const auto lower = static_cast<size_t>(steps / kWholeWeight);
  if (!texture_.filters && !texture_.filters_levels) return nearest(point, texture_.levels[lower]);
  const int weight = texture_.filters_levels ? steps % kWholeWeight : 0;
  Mixture mixture(texture_);
  mix(point, texture_.levels[lower], kWholeWeight - weight, mixture);
  if (weight != 0) mix(point, texture_.levels[lower + 1], weight, mixture);
  return mixture.texel();
}

Texel Sampler::nearest(const SamplePoint& point, const TextureLevel& level) const {
  std::array<int64_t, 3> index = {};
  for (uint32_t axis = 0; axis < texture_.axes; ++axis)
    index[axis] = whole_part(texel_position(point, level, axis));
  return read(level, index, point.layer);
}

// A texel whose weight is zero is left out, so that an infinity in it does no harm.
void Sampler::mix(const SamplePoint& point, const TextureLevel& level, int share, Mixture& mixture) const {
  if (!texture_.filters) return mixture.add(nearest(point, level), share);
  // To a GPU, a row is a plane of one row that is read at y = 0. So half of what it gives may be the border.
  const uint32_t axes =
      mode_of(1) == AddressMode::Border && !texture_.is_layered ? std::max(texture_.axes, 2U) : texture_.axes;
  std::array<int64_t, 3> first = {};
  std::array<int, 3> weights = {};
  for (uint32_t axis = 0; axis < axes; ++axis) {
    double position = texel_position(point, level, axis);
    if (mode_of(axis) == AddressMode::Clamp)
      position = std::clamp(position, 0.5, static_cast<double>(level.size[axis]) - 0.5);
    std::tie(first[axis], weights[axis]) = neighbours_of(position);
  }
  for (uint32_t corner = 0; corner < 1U << axes; ++corner) {
    const int weight = weight_of_corner(corner, weights, share);
    if (weight == 0) continue;
    const std::array<int64_t, 3> index = {first[0] + (corner & 1), first[1] + (corner >> 1 & 1),
                                          first[2] + (corner >> 2)};
    mixture.add(read(level, index, point.layer), weight);
  }
}

Texel Sampler::fetch(const std::array<int64_t, 3>& index, uint64_t layer, float level) const {
  return read(texture_.levels[static_cast<size_t>(clamp_level(level))], index, layer);
}

// The four texels come anticlockwise from the lower left, where the second axis runs downward.
Texel Sampler::gather(const SamplePoint& point, size_t channel) const {
  const TextureLevel& level = texture_.levels[0];
  const auto first = [&](uint32_t axis) { return neighbours_of(texel_position(point, level, axis)).first; };
  const auto at = [&](int64_t right, int64_t down) {
    return read(level, {first(0) + right, first(1) + down}, point.layer)[channel];
  };
  return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

Texel Sampler::read(const TextureLevel& level, const std::array<int64_t, 3>& wanted, uint64_t layer) const {
  std::array<int64_t, 3> index = {};
  for (uint32_t axis = 0; axis < std::max(texture_.axes, 2U); ++axis) {
    const std::optional<int64_t> within =
        apply_mode(mode_of(axis), wanted[axis], static_cast<int64_t>(level.size[axis]));
    if (!within) return texture_.is_linear_memory ? Texel{} : border_of(texture_);
    index[axis] = *within;
  }
  const uint64_t z =
      texture_.axes == 3 ? static_cast<uint64_t>(index[2]) : std::min(layer, level.size[2] - 1);
  const auto y = static_cast<uint64_t>(index[1]);
  const uint32_t size = texture_.format.size();
  return decode_texel(
      texture_, memory_.resolve(level.row_at(y, z) + static_cast<uint64_t>(index[0]) * size, size, 1, lane_));
}

}  // namespace kernspect::exec
