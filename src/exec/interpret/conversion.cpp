// Interprets cvt. A result fills its register, extended by the sign of its own type.
#include "exec/interpret/float_type.hpp"

namespace kernspect::exec {
namespace {

std::optional<Rounding> take_integer_rounding(Binder& in) {
  const std::optional<size_t> choice =
      in.take_one({Modifier::Rni, Modifier::Rzi, Modifier::Rmi, Modifier::Rpi});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

double round_to_integer(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::TowardZero: return std::trunc(value);
    case Rounding::Down: return std::floor(value);
    case Rounding::Up: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

FloatType converted_type(const Instruction& instruction, size_t index) {
  return FloatType::of(instruction.types[index], conversion_flushes(instruction, index));
}

// Rounds and clamps a value for a floating-point destination.
class FloatEncoder {
 public:
  explicit FloatEncoder(Binder& in)
      : is_tf32_(in.instruction.type() == Type::TF32),
        type_(is_tf32_ ? FloatType{kTF32} : converted_type(in.instruction, 0)),
        rounding_(in.take_rounding().value_or(Rounding::NearestEven)),
        saturates_(in.take(Modifier::Sat)),
        rectifies_(in.take(Modifier::Relu)),
        stays_finite_(in.take(Modifier::Satfinite)) {}

  const FloatType& type() const { return type_; }

  // Gives the same as encode(), but is quick for the usual narrowing of a normal number.
  uint64_t encode_double(double value) const {
    const FloatFormat& format = type_.format;
    if (type_.bits != 16 || rounding_ != Rounding::NearestEven || saturates_ || rectifies_)
      return encode(value);
    const uint64_t bits = std::bit_cast<uint64_t>(std::abs(value));
    const uint32_t dropped = 52 - format.fraction_bits;
    const uint64_t rounded = (bits + low_bits(dropped - 1) + (bits >> dropped & 1)) >> dropped;
    const uint64_t rebias = (1023 - low_bits(14 - format.fraction_bits)) << format.fraction_bits;
    const bool is_normal =
        rounded > rebias + (uint64_t{1} << format.fraction_bits) && rounded - rebias <= format.largest();
    return is_normal ? (rounded - rebias) | (value < 0 ? format.sign_bit() : 0) : encode(value);
  }

  uint64_t encode(long double value) const {
    constexpr uint32_t kTf32Padding = 13;
    if ((saturates_ && !(value > 0)) || (rectifies_ && value <= 0)) value = 0;
    if (saturates_) value = std::min(value, 1.0L);
    if (std::isnan(value) && type_.bits == 64) return std::bit_cast<uint64_t>(static_cast<double>(value));
    const FloatFormat& format = type_.format;
    uint64_t bits = type_.flush_result(format.encode(value, rounding_), value, rounding_);
    if (stays_finite_ && !std::isnan(value) && (bits & format.nan()) > format.largest())
      bits = (bits & format.sign_bit()) | format.largest();
    return is_tf32_ ? bits << kTf32Padding : bits;
  }

 private:
  bool is_tf32_;
  FloatType type_;
  Rounding rounding_;
  bool saturates_;
  bool rectifies_;
  bool stays_finite_;
};

void bind_float_to_integer(Binder& in) {
  const IntegerType to = IntegerType::of(in.instruction.types[0]);
  const FloatType from = converted_type(in.instruction, 1);
  const std::optional<Rounding> rounding = take_integer_rounding(in);
  if (!rounding) throw Unsupported{"it needs a rounding such as .rzi"};
  in.take(Modifier::Sat);  // these always saturate
  const uint64_t from_nan =
      from.bits == 64 || to.bits == 64 ? static_cast<uint64_t>(to.value(uint64_t{1} << (to.bits - 1))) : 0;
  return in.use_lanes([=, mode = *rounding](Lane& x) {
    const double value = round_to_integer(from.decode(x.a), mode);
    return std::isnan(value) ? from_nan
                             : static_cast<uint64_t>(
                                   to.saturate(static_cast<__int128>(std::clamp(value, -0x1p65, 0x1p65))));
  });
}

void bind_float_to_float(Binder& in) {
  const FloatType from = converted_type(in.instruction, 1);
  const std::optional<Rounding> to_integer = take_integer_rounding(in);
  const FloatEncoder encoder(in);
  const uint32_t count = encoder.type().count;
  if (from.count * (in.operand_count() - 1) != count) throw Unsupported{"its operands do not fit its types"};
  return in.use_lanes([=](Lane& x) {
    uint64_t result = 0;
    for (uint32_t i = 0; i < count; ++i) {
      // Of two sources, the first goes to the upper half.
      const double value = from.count == count ? from.decode(x.a, i) : from.decode(i == 0 ? x.b : x.a);
      result |= encoder.encode_double(to_integer ? round_to_integer(value, *to_integer) : value)
                << (i * encoder.type().bits);
    }
    return result;
  });
}

// A GPU rounds to tf32 by adding half of what it drops, to any finite value. A NaN is only cut, so it may
// lose all of its fraction, and become an infinity.
void bind_nearest_tf32(Binder& in) {
  constexpr uint64_t kDropped = low_bits(13);
  in.use_lanes([stays_finite = in.take(Modifier::Satfinite)](Lane& x) {
    const auto is_finite = [](uint64_t bits) { return (bits & kF32.infinity()) != kF32.infinity(); };
    const uint64_t bits = (x.a + (is_finite(x.a) ? kDropped / 2 + 1 : 0)) & ~kDropped;
    return stays_finite && !is_finite(bits) ? bits - kDropped - 1 : bits;
  });
}

void bind_from_scales(Binder& in) {
  in.take(Modifier::Rn);
  in.use_lanes([](Lane& x) {
    return kBF16.encode(decode_e8m0(static_cast<uint8_t>(x.a))) |
           kBF16.encode(decode_e8m0(static_cast<uint8_t>(x.a >> 8))) << 16;
  });
}

void bind_to_scales(Binder& in) {
  const FloatType from = FloatType::of(in.instruction.types[1]);
  const bool rounds_up = in.require_one({Modifier::Rz, Modifier::Rp}) == 1;
  in.use_lanes([from, rounds_up, stays_finite = in.take(Modifier::Satfinite)](Lane& x) {
    const auto encode = [&](double value) -> uint64_t { return encode_e8m0(value, rounds_up, stays_finite); };
    if (from.count == 2) return encode(from.decode(x.a, 1)) << 8 | encode(from.decode(x.a, 0));
    return encode(from.decode(x.a)) << 8 | encode(from.decode(x.b));
  });
}

void bind_pack(Binder& in) {
  const IntegerType to = IntegerType::of(in.instruction.type());
  in.require_one({Modifier::Sat});
  if (to.bits > 16) throw Unsupported{"one of its types is not supported"};
  in.use_lanes([to](Lane& x) {
    const auto narrow = [to](uint64_t held) {
      return static_cast<uint64_t>(to.saturate(static_cast<int32_t>(held))) & low_bits(to.bits);
    };
    return x.c << (2 * to.bits) | narrow(x.a) << to.bits | narrow(x.b);
  });
}

void choose_conversion(Binder& in) {
  const Type to = in.instruction.types[0];
  const Type from = in.instruction.types[1];
  if (in.take(Modifier::Rna)) return bind_nearest_tf32(in);
  if (from == Type::UE8M0x2) return bind_from_scales(in);
  if (to == Type::UE8M0x2) return bind_to_scales(in);
  if (is_float(from)) return is_float(to) ? bind_float_to_float(in) : bind_float_to_integer(in);
  if (!is_integer(from)) throw Unsupported{"one of its types is not supported"};
  return in.use_lanes([encoder = FloatEncoder(in), type = IntegerType::of(from)](Lane& x) {
    return encoder.encode(static_cast<long double>(type.value(x.a)));
  });
}

}  // namespace

void bind_conversion(Binder& in) {
  if (in.instruction.opcode == Opcode::CvtPack) return bind_pack(in);
  in.take(Modifier::Ftz);
  choose_conversion(in);
  vectorize_arithmetic(in);
  vectorize_rounding_to_tf32(in);
}

}  // namespace kernspect::exec
