#include "exec/interpret/texture/texel.hpp"

#include <cmath>
#include <cstring>

#include "base/float_format.hpp"
#include "exec/ir/form.hpp"

namespace kernspect::exec {
namespace {

IntegerType integers_of(const TexelFormat& format) {
  return {format.channel_bytes * 8, format.kind == ChannelKind::Signed};
}

uint32_t word_of(double value) {
  return std::bit_cast<uint32_t>(static_cast<float>(value));
}

bool is_srgb(const Texture& texture, size_t channel) {
  return texture.is_srgb && texture.reads_as_fraction && channel < 3;
}

// A GPU's table has only 8 significant bits.
double from_srgb(double value) {
  return kBF16.decode(
      kBF16.encode(value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4)));
}

double to_srgb(double value) {
  return value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
}

uint32_t decode_channel(const Texture& texture, size_t channel, uint32_t bits) {
  const TexelFormat& format = texture.format;
  if (format.channel_bytes == sizeof bits) return bits;
  if (format.kind == ChannelKind::Float) return word_of(kF16.decode(bits));
  const IntegerType type = integers_of(format);
  const auto integer = static_cast<int32_t>(type.value(bits));
  if (!texture.reads_as_fraction) return static_cast<uint32_t>(integer);
  const double value = std::max(integer / static_cast<double>(static_cast<int32_t>(type.highest())), -1.0);
  return word_of(is_srgb(texture, channel) ? from_srgb(value) : value);
}

uint32_t encode_border(const Texture& texture, size_t channel) {
  const float value = texture.border[channel];
  const IntegerType type = integers_of(texture.format);
  if (texture.format.kind == ChannelKind::Float && type.bits == 16)
    return static_cast<uint32_t>(kF16.encode(value, Rounding::TowardZero));
  if (!texture.reads_as_fraction) return std::bit_cast<uint32_t>(value);
  double fraction = std::fmin(std::fmax(value, type.is_signed ? -1.0 : 0.0), 1.0);
  if (is_srgb(texture, channel)) fraction = to_srgb(fraction);
  // It is first cut to four more bits than the format has.
  const double unit = std::ldexp(1.0, -static_cast<int>(type.bits) - 4);
  return static_cast<uint32_t>(
      std::lround(std::trunc(fraction / unit) * unit * static_cast<double>(type.highest())));
}

double flushed(double value) {
  return std::abs(value) < std::numeric_limits<float>::min() ? std::copysign(0.0, value) : value;
}

// Ties go away from zero. Requires: it is flushed.
uint32_t round_to_single(double value) {
  constexpr uint64_t kDropped = low_bits(52 - 23);
  return word_of(std::bit_cast<double>((std::bit_cast<uint64_t>(value) + kDropped / 2 + 1) & ~kDropped));
}

}  // namespace

Texel decode_texel(const Texture& texture, const uint8_t* bytes) {
  Texel texel = {};
  const uint32_t size = texture.format.channel_bytes;
  for (size_t i = 0; i < texture.format.channels; ++i) {
    if (size == sizeof(uint32_t)) {
      std::memcpy(&texel[i], bytes + i * sizeof(uint32_t), sizeof(uint32_t));
    } else {
      texel[i] =
          decode_channel(texture, i, size == 1 ? bytes[i] : bytes[2 * i] | uint32_t{bytes[2 * i + 1]} << 8);
    }
  }
  return texel;
}

Texel border_of(const Texture& texture) {
  Texel texel = {};
  for (size_t i = 0; i < texture.format.channels; ++i)
    texel[i] = decode_channel(texture, i, encode_border(texture, i));
  return texel;
}

double Mixture::scale_of(size_t channel) const {
  if (!texture_.reads_as_fraction || is_srgb(texture_, channel)) return 0;
  return texture_.format.kind == ChannelKind::Signed ? INT16_MAX : UINT16_MAX;
}

void Mixture::add(const Texel& texel, int weight) {
  for (size_t i = 0; i < texture_.format.channels; ++i) {
    const double value = std::bit_cast<float>(texel[i]);
    sums_[i] += weight * (scale_of(i) != 0 ? std::round(value * scale_of(i)) : flushed(value));
  }
}

Texel Mixture::texel() const {
  Texel result = {};
  for (size_t i = 0; i < texture_.format.channels; ++i) {
    const double sum = sums_[i] / kWholeWeight;
    if (std::isnan(sum)) {
      result[i] = static_cast<uint32_t>(kF32.nan());
    } else if (scale_of(i) != 0) {
      result[i] = word_of(std::floor(sum + 0.5) / scale_of(i));
    } else if (texture_.format.channel_bytes == sizeof(float)) {
      result[i] = round_to_single(flushed(sum));
    } else {
      result[i] = word_of(kF16.decode(kF16.encode(sum, Rounding::NearestAway)));
    }
  }
  return result;
}

}  // namespace kernspect::exec
