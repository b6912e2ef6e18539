#include "exec/interpret/texture/sampler.hpp"

#include <cmath>
#include <cstring>

namespace kernspect::exec {
namespace {

// The baseline of x86-64 has no instruction for `floor`, and a texture needs several for each texel.
int64_t whole_part(double value) {
  const auto cut = static_cast<int64_t>(value);
  return cut - (value < static_cast<double>(cut) ? 1 : 0);
}

double eight_bit_weight(double fraction) {
  return static_cast<double>(whole_part(fraction * 256 + 0.5)) / 256;
}

// Nothing stands for the border.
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

float from_srgb(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

class Mixture {
 public:
  void add(const Texel& texel, double weight) {
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * std::bit_cast<float>(texel[i]);
  }

  Texel texel() const {
    Texel result;
    for (size_t i = 0; i < sums_.size(); ++i)
      result[i] = std::bit_cast<uint32_t>(static_cast<float>(sums_[i]));
    return result;
  }

 private:
  std::array<double, 4> sums_ = {};
};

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

double Sampler::texel_position(const SamplePoint& point, const TextureLevel& level, uint32_t axis) const {
  constexpr double kFarthest = 0x1p52;
  const bool is_scaled = texture_.has_normalized_coordinates || texture_.is_cube;
  const double position =
      double{point.position[axis]} * (is_scaled ? static_cast<double>(level.size[axis]) : 1);
  return (std::isnan(position) ? 0 : std::clamp(position, -kFarthest, kFarthest)) + point.offset[axis];
}

float Sampler::clamp_level(float level) const {
  const float wanted =
      std::fmin(std::fmax(level + texture_.level_bias, texture_.lowest_level), texture_.highest_level);
  return std::fmin(std::fmax(wanted, 0.0F), static_cast<float>(texture_.levels.size() - 1));
}

Texel Sampler::sample(const SamplePoint& point, float level) const {
  if (texture_.levels.size() == 1) return sample_level(point, texture_.levels[0]);
  level = clamp_level(level);
  if (!texture_.filters_levels)
    return sample_level(point, texture_.levels[static_cast<size_t>(std::lround(level))]);
  const auto lower = static_cast<size_t>(level);
  const double weight = eight_bit_weight(level - static_cast<float>(lower));
  Mixture mixture;
  if (weight != 1) mixture.add(sample_level(point, texture_.levels[lower]), 1 - weight);
  if (weight != 0) mixture.add(sample_level(point, texture_.levels[lower + 1]), weight);
  return mixture.texel();
}

// A texel whose weight is zero is left out, so that an infinity in it does no harm.
Texel Sampler::sample_level(const SamplePoint& point, const TextureLevel& level) const {
  std::array<int64_t, 3> first = {};
  std::array<double, 3> weights = {};
  for (uint32_t axis = 0; axis < texture_.axes; ++axis) {
    const double position = texel_position(point, level, axis) - (texture_.filters ? 0.5 : 0);
    first[axis] = whole_part(position);
    if (texture_.filters) weights[axis] = eight_bit_weight(position - static_cast<double>(first[axis]));
  }
  if (!texture_.filters) return read(level, first, point.layer);
  Mixture mixture;
  for (uint32_t corner = 0; corner < 1U << texture_.axes; ++corner) {
    std::array<int64_t, 3> index = first;
    double weight = 1;
    for (uint32_t axis = 0; axis < texture_.axes; ++axis) {
      index[axis] += corner >> axis & 1;
      weight *= (corner >> axis & 1) != 0 ? weights[axis] : 1 - weights[axis];
    }
    if (weight != 0) mixture.add(read(level, index, point.layer), weight);
  }
  return mixture.texel();
}

Texel Sampler::fetch(const std::array<int64_t, 3>& index, uint64_t layer, float level) const {
  return read(texture_.levels[static_cast<size_t>(clamp_level(level))], index, layer);
}

// They come anticlockwise from the lower left, where the second axis runs downward.
Texel Sampler::gather(const SamplePoint& point, size_t channel) const {
  const TextureLevel& level = texture_.levels[0];
  const auto first = [&](uint32_t axis) {
    return static_cast<int64_t>(std::floor(eight_bit_weight(texel_position(point, level, axis) - 0.5)));
  };
  const auto at = [&](int64_t right, int64_t down) {
    return read(level, {first(0) + right, first(1) + down}, point.layer)[channel];
  };
  return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

Texel Sampler::read(const TextureLevel& level, const std::array<int64_t, 3>& wanted, uint64_t layer) const {
  std::array<int64_t, 3> index = {};
  for (uint32_t axis = 0; axis < texture_.axes; ++axis) {
    AddressMode mode = texture_.modes[axis];
    if ((mode != AddressMode::Border && !texture_.has_normalized_coordinates) || texture_.is_cube)
      mode = AddressMode::Clamp;
    const std::optional<int64_t> within = apply_mode(texture_.is_linear_memory ? AddressMode::Border : mode,
                                                     wanted[axis], static_cast<int64_t>(level.size[axis]));
    if (!within) return texture_.is_linear_memory ? Texel{} : std::bit_cast<Texel>(texture_.border);
    index[axis] = *within;
  }
  const uint64_t z =
      texture_.axes == 3 ? static_cast<uint64_t>(index[2]) : std::min(layer, level.size[2] - 1);
  const uint64_t y = texture_.axes >= 2 ? static_cast<uint64_t>(index[1]) : 0;
  const uint32_t size = texture_.format.size();
  return decode(memory_.resolve(level.row_at(y, z) + static_cast<uint64_t>(index[0]) * size, size, 1, lane_));
}

// A channel that the format lacks is 0, or 1 if it is the fourth.
Texel Sampler::decode(const uint8_t* bytes) const {
  const TexelFormat& format = texture_.format;
  const bool gives_floats = format.kind == ChannelKind::Float || texture_.reads_as_fraction;
  const IntegerType type{format.channel_bytes * 8, format.kind == ChannelKind::Signed};
  Texel texel = {0, 0, 0, gives_floats ? std::bit_cast<uint32_t>(1.0F) : 1};
  for (size_t i = 0; i < format.channels; ++i) {
    uint32_t bits = 0;
    if (format.channel_bytes == sizeof bits) {
      std::memcpy(&texel[i], bytes + i * sizeof bits, sizeof bits);
      continue;
    }
    bits = format.channel_bytes == 1 ? bytes[i] : bytes[2 * i] | uint32_t{bytes[2 * i + 1]} << 8;
    const auto integer = static_cast<int32_t>(type.value(bits));
    texel[i] = static_cast<uint32_t>(integer);
    if (format.kind == ChannelKind::Float) {
      texel[i] = std::bit_cast<uint32_t>(static_cast<float>(kF16.decode(bits)));
    } else if (texture_.reads_as_fraction) {
      const float value = std::max(
          static_cast<float>(integer) / static_cast<float>(static_cast<int32_t>(type.highest())), -1.0F);
      texel[i] = std::bit_cast<uint32_t>(texture_.is_srgb && i < 3 ? from_srgb(value) : value);
    }
  }
  return texel;
}

}  // namespace kernspect::exec
