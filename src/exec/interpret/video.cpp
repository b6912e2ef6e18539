// The video instructions: arithmetic on the bytes and halves of a word.
//
// No current GPU has the scalar ones, so ptxas spells them out in ordinary instructions. What it writes
// departs from the PTX ISA in several corners. Programs get the GPU's results, so we give those that an H100
// gave, and each such place says how the two differ.
#include <algorithm>
#include "exec/interpret/binder.hpp"
#include "exec/ir/comparison.hpp"

namespace kernspect::exec {
namespace {

using ptx::Selector;
using Wide = __int128;
using Operation = std::function<Wide(Wide, Wide)>;

// The part of a word that an operand selects.
struct Part {
  uint32_t shift = 0;
  IntegerType type;

  static Part of(const Operand& operand, bool is_signed) {
    const Selector& selector = operand.selector;
    if (selector.is_whole()) return {0, {32, is_signed}};
    if (selector.count > 1) throw Unsupported{"its selectors are not supported"};
    return {uint32_t{selector.bits} * selector.parts[0], {selector.bits, is_signed}};
  }

  Wide read(uint64_t held) const { return type.value(held >> shift); }

  uint64_t merge(uint64_t held, Wide value) const {
    const uint64_t mask = low_bits(type.bits) << shift;
    return (held & ~mask) | (static_cast<uint64_t>(value) << shift & mask);
  }
};

Operation take_operation(Binder& in, std::string_view name) {
  if (name == "vadd") return std::plus();
  if (name == "vsub") return std::minus();
  if (name == "vmin") return [](Wide a, Wide b) { return std::min(a, b); };
  if (name == "vmax") return [](Wide a, Wide b) { return std::max(a, b); };
  if (name == "vabsdiff") return [](Wide a, Wide b) { return a < b ? b - a : a - b; };
  if (name == "vavrg") return [](Wide a, Wide b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; };
  if (name == "vset")
    return
        [accepted = take_comparison(in)](Wide a, Wide b) { return (compare(a, b) & accepted) != 0 ? 1 : 0; };
  const bool clamps = in.require_one({Modifier::Clamp, Modifier::Wrap}) == 0;
  return [clamps, goes_left = name == "vshl"](Wide a, Wide b) {
    const auto count = static_cast<uint32_t>(clamps ? std::min<Wide>(b, 32) : b & 31);
    // The intermediate result has 34 bits.
    return goes_left ? Wide{sign_extend(static_cast<uint64_t>(a) << count, 34)} : a >> count;
  };
}

constexpr IntegerType kWord{32, true};

uint64_t bits_in(Wide value) {
  return static_cast<uint64_t>(value);
}

// Unlike the ISA, a GPU turns a negative value into the greatest of a byte or a half, and lets a sum that is
// too great for an unsigned word wrap.
Wide saturate_as_a_gpu(Wide value, IntegerType type, bool clamps_above) {
  if (type.bits < 32) return value < 0 ? type.highest() : type.saturate(value);
  return clamps_above ? type.saturate(value) : std::max<Wide>(value, 0);
}

// The lesser or the greater of a value and the third source. Without a sign, a negative value counts as
// great.
Wide pick(Wide value, uint64_t source, IntegerType type, bool wants_greater) {
  const Wide own = type.is_signed ? value : Wide{bits_in(value)};
  return wants_greater ? std::max(own, type.value(source)) : std::min(own, type.value(source));
}

class VideoBinder {
 public:
  explicit VideoBinder(Binder& in) : in_(in), instruction_(in.instruction) {
    const bool has_result_type = instruction_.type_count == 3;  // vset has none
    is_signed_ = {has_result_type && is_signed(instruction_.types[0]),
                  is_signed(instruction_.types[has_result_type ? 1 : 0]),
                  is_signed(instruction_.types[has_result_type ? 2 : 1])};
  }

  void bind_scalar(std::string_view name) {
    const Operation operation = take_operation(in_, name);
    const std::optional<size_t> secondary = in_.take_one({Modifier::Add, Modifier::Min, Modifier::Max});
    const bool compares = secondary.value_or(0) != 0;
    const bool saturates = in_.take(Modifier::Sat);
    if (name.starts_with("vsh") && (compares || (saturates && part(0).type.bits < 32)))
      throw Unsupported{"a GPU does not do with the result of this shift what the PTX ISA says"};
    const bool is_sum = name == "vadd" || name == "vsub";
    const bool clamps_above = is_signed_[0] || name.starts_with("vsh");
    // The ISA has vset compare without a sign, but a GPU takes that of the first source.
    const IntegerType compared{32, is_signed_[name == "vset" ? 1 : 0]};
    in_.use_lanes([=, to = part(0), a = part(1), b = part(2)](Lane& x) {
      Wide value = operation(a.read(x.a), b.read(x.b));
      if (saturates) value = saturate_as_a_gpu(value, to.type, clamps_above);
      if (secondary == 0) value += x.c;
      if (compares) value = pick(is_sum ? kWord.value(bits_in(value)) : value, x.c, compared, secondary == 2);
      // The upper half of a word gets the upper half of the value, where the ISA gives it the lower one.
      if (to.type.bits == 16) value >>= to.shift;
      return to.merge(x.c, value);
    });
  }

  void bind_packed(std::string_view name, uint32_t bits) {
    const Operation operation = take_operation(in_, name);
    in_.use_lanes([=, is_signed = is_signed_, saturates = in_.take(Modifier::Sat),
                   sums = in_.take(Modifier::Add), written = parts_named(0, bits, 0),
                   of_a = parts_named(1, bits, 0), of_b = parts_named(2, bits, 32 / bits)](Lane& x) {
      const uint64_t both = (x.a & UINT32_MAX) | x.b << 32;
      uint64_t result = x.c;
      for (const uint32_t index : written) {
        const Part to{index * bits, {bits, is_signed[0]}};
        Wide value = operation(Part{of_a[index] * bits, {bits, is_signed[1]}}.read(both),
                               Part{of_b[index] * bits, {bits, is_signed[2]}}.read(both));
        if (saturates) value = to.type.saturate(value);
        result = sums ? result + static_cast<uint64_t>(value) : to.merge(result, value);
      }
      return result;
    });
  }

  void bind_mad() {
    const bool negates_product = in_.operand(1).is_negated != in_.operand(2).is_negated;
    const bool negates_addend = in_.operand(3).is_negated;
    const IntegerType result{32, is_signed_[1] || is_signed_[2] || negates_product || negates_addend};
    const std::optional<size_t> scale = in_.take_one({Modifier::Shr7, Modifier::Shr15});
    const uint32_t shift = scale ? 7 + 8 * static_cast<uint32_t>(*scale) : 0;
    in_.use_lanes([=, adds_one = in_.take(Modifier::Po), saturates = in_.take(Modifier::Sat), a = part(1),
                   b = part(2)](Lane& x) {
      // A GPU takes each whole word to have a sign, whatever its type says.
      const Wide product = kWord.value(bits_in(a.read(x.a))) * kWord.value(bits_in(b.read(x.b)));
      const Wide sum = (negates_product ? -product : product) + kWord.value(x.c) * (negates_addend ? -1 : 1) +
                       (adds_one ? 1 : 0);
      const Wide value = (shift == 0 || result.is_signed ? sum : Wide{bits_in(sum)}) >> shift;
      return static_cast<uint64_t>(saturates ? result.saturate(value) : value);
    });
  }

 private:
  // For a packed form, lowest first. Those of the sources count through both of them, and by default from
  // `first`.
  std::vector<uint32_t> parts_named(size_t index, uint32_t bits, uint32_t first) const {
    const Selector& selector = in_.operand(index).selector;
    std::vector<uint32_t> parts(selector.parts.rend() - selector.count, selector.parts.rend());
    while (selector.is_whole() && parts.size() < 32 / bits) parts.push_back(first++);
    const auto is_outside = [&](uint32_t part) { return part * bits >= (index == 0 ? 32 : 64); };
    if ((index != 0 && parts.size() != 32 / bits) || std::ranges::any_of(parts, is_outside))
      throw Unsupported{"its selectors are not supported"};
    return parts;
  }

  Part part(size_t index) const { return Part::of(in_.operand(index), is_signed_[index]); }

  Binder& in_;
  const Instruction& instruction_;
  std::array<bool, 3> is_signed_ = {};
};

}  // namespace

void bind_video(Binder& in) {
  const std::string_view name = in.instruction.info().name;
  VideoBinder binder(in);
  if (name == "vmad") return binder.bind_mad();
  if (!name.ends_with('2') && !name.ends_with('4')) return binder.bind_scalar(name);
  binder.bind_packed(name.substr(0, name.size() - 1), name.ends_with('2') ? 16 : 8);
}

}  // namespace kernspect::exec
