// The F and D extensions, on the host's own floats. Arithmetic rounds only to nearest, which is all that
// compiled code asks of it, but conversions have every mode, since floor, ceil and round are made of them.
#include <bit>
#include <cmath>
#include <limits>

#include "arithmetic.hpp"

namespace vortex_model {
namespace {

enum Rounding : uint32_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway, kDynamic = 7 };

// It holds every double and every 64-bit integer exactly, so a conversion through it rounds only once.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class Float>
using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;

template <class Float>
Float from_register(uint64_t bits) {
  if (sizeof(Float) == 4 && (bits & kFloatBox) != kFloatBox) return std::numeric_limits<Float>::quiet_NaN();
  return std::bit_cast<Float>(Bits<Float>(bits));
}

template <class Float>
uint64_t boxed(Float value) {
  return std::bit_cast<Bits<Float>>(value) | (sizeof(Float) == 4 ? kFloatBox : 0);
}

// An operation that gives a NaN always gives the same one.
template <class Float>
uint64_t canonical(Float value) {
  return boxed(std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value);
}

template <class Float>
Float narrow(Exact value, uint32_t mode) {
  constexpr Float kInfinity = std::numeric_limits<Float>::infinity();
  const auto nearest = Float(value);
  if (mode == kNearestEven || nearest == value || std::isnan(value)) return nearest;
  const Float below = nearest < value ? nearest : std::nextafter(nearest, -kInfinity);
  const Float above = std::nextafter(below, kInfinity);
  if (mode == kNearestAway) return value - below != above - value ? nearest : value < 0 ? below : above;
  return mode == kDown || (mode == kTowardZero && value > 0) ? below : above;
}

Exact whole(Exact value, uint32_t mode) {
  switch (mode) {
    case kNearestEven: return std::nearbyint(value);
    case kTowardZero: return std::trunc(value);
    case kDown: return std::floor(value);
    case kUp: return std::ceil(value);
    default: return std::round(value);
  }
}

// A NaN gives the largest integer.
template <class Integer>
Integer saturate(Exact value) {
  using Limits = std::numeric_limits<Integer>;
  if (value <= Limits::min()) return Limits::min();
  return value < Limits::max() ? Integer(value) : Limits::max();
}

// `kind` is the field rs2: int, unsigned, long or unsigned long.
uint64_t to_integer(Exact value, uint32_t kind) {
  switch (kind) {
    case 0: return saturate<int32_t>(value);
    case 1: return int32_t(saturate<uint32_t>(value));
    case 2: return saturate<int64_t>(value);
    default: return saturate<uint64_t>(value);
  }
}

Exact from_integer(uint64_t bits, uint32_t kind) {
  switch (kind) {
    case 0: return int32_t(bits);
    case 1: return uint32_t(bits);
    case 2: return int64_t(bits);
    default: return bits;
  }
}

// A NaN loses to any number, and -0 is less than 0.
template <class Float>
Float extreme(Float a, Float b, bool wants_largest) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool is_less = a == b ? std::signbit(a) : a < b;
  return is_less == wants_largest ? b : a;
}

template <class Float>
Float inject_sign(uint32_t funct3, Float a, Float b) {
  const bool is_flipped = funct3 == 1 || (funct3 == 2 && std::signbit(a));
  return std::copysign(a, is_flipped ? -b : b);
}

// Returns the number of the bit that fclass sets.
template <class Float>
int class_of(Float value) {
  constexpr int kQuietBit = std::numeric_limits<Float>::digits - 2;
  if (std::isnan(value)) return 8 + int(boxed(value) >> kQuietBit & 1);
  const int size = std::isinf(value) ? 3 : std::isnormal(value) ? 2 : value != 0 ? 1 : 0;
  return std::signbit(value) ? 3 - size : 4 + size;
}

template <class Float>
Float basic_operation(Instruction instruction, Float a, Float b, Float c) {
  switch (instruction.opcode()) {
    case 0x43: return std::fma(a, b, c);
    case 0x47: return std::fma(a, b, -c);
    case 0x4b: return std::fma(-a, b, c);
    case 0x4f: return std::fma(-a, b, -c);
  }
  switch (instruction.funct7() >> 2) {
    case 0x00: return a + b;
    case 0x01: return a - b;
    case 0x02: return a * b;
    case 0x03: return a / b;
    case 0x0b: return std::sqrt(a);
    default: instruction.refuse();
  }
}

template <class Float>
void run_as(const Machine& machine, Instruction instruction, uint32_t mode, Lane& lane) {
  using Other = std::conditional_t<sizeof(Float) == 4, double, float>;
  const uint32_t funct3 = instruction.funct3(), kind = instruction.rs2();
  const uint64_t raw = lane.f[instruction.rs1()], integer = lane.x[instruction.rs1()];
  const auto a = from_register<Float>(raw), b = from_register<Float>(lane.f[instruction.rs2()]);
  uint64_t &x = lane.x[instruction.rd()], &f = lane.f[instruction.rd()];
  const auto require = [&](bool holds) {
    if (!holds) instruction.refuse();
  };
  const bool is_conversion_valid = mode <= kNearestAway && kind < (machine.width == 32 ? 2U : 4U);
  switch (instruction.opcode() == 0x53 ? instruction.funct7() >> 2 : 0) {
    case 0x04: f = boxed(inject_sign(funct3, a, b)); break;
    case 0x05: f = canonical(extreme(a, b, funct3 == 1)); break;
    case 0x08:
      require(is_conversion_valid && machine.width == 64);
      f = canonical(narrow<Float>(from_register<Other>(raw), mode));
      break;
    case 0x14: x = funct3 == 0 ? a <= b : funct3 == 1 ? a < b : a == b; break;
    case 0x18:
      require(is_conversion_valid);
      x = to_integer(whole(a, mode), kind);
      break;
    case 0x1a:
      require(is_conversion_valid);
      f = boxed(narrow<Float>(from_integer(integer, kind), mode));
      break;
    case 0x1c: x = funct3 == 1 ? 1 << class_of(a) : std::make_signed_t<Bits<Float>>(raw); break;
    case 0x1e: f = boxed(std::bit_cast<Float>(Bits<Float>(integer))); break;
    default:
      if (mode != kNearestEven) throw Fault{"the model's arithmetic rounds only to nearest"};
      f = canonical(basic_operation(instruction, a, b, from_register<Float>(lane.f[instruction.rs3()])));
  }
}

}  // namespace

void run_float(const Machine& machine, Instruction instruction, uint32_t rounding, Lane& lane) {
  const uint32_t mode = instruction.funct3() == kDynamic ? rounding : instruction.funct3();
  const uint32_t format = instruction.funct7() & 3;
  if (format == 0) return run_as<float>(machine, instruction, mode, lane);
  if (format == 1 && machine.width == 64) return run_as<double>(machine, instruction, mode, lane);
  instruction.refuse();
}

}  // namespace vortex_model
