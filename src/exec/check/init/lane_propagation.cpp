#include "exec/check/init/propagation.hpp"
#include "exec/ir/integer_meaning.hpp"
#include "exec/ir/scalar.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {
namespace {

bool is_pair(Type type) {
  return ptx::to_string(type).ends_with("x2");
}

// The sources of one lane, each cut to the bits that the instruction reads.
class LaneSources {
 public:
  LaneSources(const Block& block, const UndefinedRegisters& undefined, const Op& op, uint32_t lane)
      : op_(op) {
    for (size_t i = 0; i < count(); ++i) {
      values_[i] = block.registers.read(op.in[i], lane);
      taints_[i] = undefined.read(op.in[i], lane).within(low_bits(width(i)));
      any_.add(taints_[i].bits, taints_[i].cause);
    }
  }

  size_t count() const { return std::min(op_.in.size(), values_.size()); }
  uint64_t value(size_t index) const { return values_[index]; }
  const Taint& taint(size_t index) const { return taints_[index]; }

  // All of their undefined bits together.
  const Taint& any() const { return any_; }

  Type type(size_t index) const {
    return index + 1 < op_.source->operands.size() ? op_.source->operand_type(index + 1) : Type::None;
  }

  uint32_t width(size_t index) const {
    if (op_.in[index].width == Width::Predicate) return 1;
    return type(index) != Type::None ? bits_of(type(index)) : op_.in[index].width == Width::Word ? 32 : 64;
  }

  bool is_surely_zero(size_t index) const {
    return taints_[index].bits == 0 && (values_[index] & low_bits(width(index))) == 0;
  }

 private:
  const Op& op_;
  std::array<uint64_t, 5> values_ = {};
  std::array<Taint, 5> taints_ = {};
  Taint any_;
};

// Follows an instruction that only moves, keeps or clears bits. It is computed twice, with all undefined bits
// as zeros and then as ones, and the bits that differ are undefined. The sources from `first_control` on say
// which bits move, as the count of a shift does, so an undefined bit there spoils the whole result.
Taint follow_bits(const Op& op, const LaneSources& in, size_t first_control) {
  for (size_t i = first_control; i < in.count(); ++i) {
    if (in.taint(i).bits != 0) return in.taint(i).spread();
  }
  Form form(*op.source);
  const IntegerForm integer = take_integer_form(form);
  const auto result_if = [&](bool are_ones) {
    const auto source = [&](size_t index, uint32_t bits) {
      const uint64_t open = in.taint(index).bits;
      return Scalar<uint64_t>(are_ones ? in.value(index) | open : in.value(index) & ~open, bits);
    };
    return resize(compute_integer(integer, source).first, 64,
                  integer.opcode == Opcode::Cvt && integer.type.is_signed)
        .value;
  };
  return {result_if(false) ^ result_if(true), in.any().cause};
}

// A carry goes only upwards, so the low bits of a sum do not depend on the high ones.
Taint spread_upwards(const Taint& taint) {
  return taint.spread(taint.bits | (0 - taint.bits));
}

// A product with zero is zero, and code uses that to drop a value.
Taint follow_product(const Instruction& instruction, const LaneSources& in) {
  Taint all = in.count() > 2 ? in.taint(2) : Taint{};
  const bool has_factors = !in.is_surely_zero(0) && !in.is_surely_zero(1);
  for (size_t i = 0; i < 2 && has_factors; ++i) all.add(in.taint(i).bits, in.taint(i).cause);
  return instruction.has(Modifier::Hi) ? all.spread() : spread_upwards(all);
}

// The defined bits may settle a comparison, as when one field of a packed word is tested.
Taint follow_comparison(const Instruction& instruction, const LaneSources& in) {
  if (is_float(in.type(0)) || (in.count() > 2 && in.taint(2).bits != 0)) return in.any().spread();
  const uint64_t sign = is_signed(in.type(0)) ? uint64_t{1} << (in.width(0) - 1) : 0;
  const auto lowest = [&](size_t i) {
    return (in.value(i) ^ sign) & low_bits(in.width(0)) & ~in.taint(i).bits;
  };
  const auto highest = [&](size_t i) { return lowest(i) | in.taint(i).bits; };
  bool is_settled = ((lowest(0) ^ lowest(1)) & ~in.any().bits) != 0;
  if (!instruction.has(Modifier::Eq) && !instruction.has(Modifier::Ne)) {
    // `a >= b` is only the opposite of `a < b`, and `a <= b` that of `b < a`.
    const bool asks_less = instruction.has(Modifier::Lt) || instruction.has(Modifier::Lo) ||
                           instruction.has(Modifier::Ge) || instruction.has(Modifier::Hs);
    const size_t left = asks_less ? 0 : 1;
    is_settled = highest(left) < lowest(1 - left) || lowest(left) >= highest(1 - left);
  }
  return is_settled ? Taint{} : in.any().spread();
}

Taint follow_choice(const LaneSources& in, bool takes_first) {
  const bool is_indifferent = ((in.value(0) ^ in.value(1)) & low_bits(in.width(0))) == 0 &&
                              in.taint(0).bits == 0 && in.taint(1).bits == 0;
  if (in.taint(2).bits != 0 && !is_indifferent) return in.taint(2).spread();
  return in.taint(takes_first ? 0 : 1);
}

// Each half of the result comes from that half of every source, or in a conversion from one of two sources.
Taint follow_pair(const Instruction& instruction, const LaneSources& in) {
  const uint32_t half = bits_of(instruction.type()) / 2;
  Taint result;
  for (size_t i = 0; i < in.count(); ++i) {
    for (const uint32_t side : {0, 1}) {
      const uint32_t source_half = in.width(i) / 2;
      uint64_t concerned = low_bits(source_half) << side * source_half;
      if (instruction.opcode == Opcode::Cvt && !is_pair(in.type(i)))
        concerned = i + side == 1 ? UINT64_MAX : 0;
      const Taint part = in.taint(i).within(concerned).spread(low_bits(half) << side * half);
      result.add(part.bits, part.cause);
    }
  }
  return result;
}

// Follows an instruction on many small parts. We do not follow those one by one, so only a source that is
// wholly undefined counts.
Taint follow_only_whole_sources(const LaneSources& in) {
  for (size_t i = 0; i < in.count(); ++i) {
    if (in.is_surely_zero(i)) return {};
  }
  return in.any().bits == UINT32_MAX && in.taint(0).bits == UINT32_MAX ? in.any().spread() : Taint{};
}

Taint follow_integer(const Op& op, const LaneSources& in) {
  using enum Opcode;
  const Instruction& instruction = *op.source;
  if (instruction.has(Modifier::Sat)) return in.any().spread();
  switch (instruction.opcode) {
    case And:
    case Or:
    case Not:
    case Lop3:
    case Brev:
    case Cvt: return follow_bits(op, in, in.count());
    case Shl:
    case Shr:
    case Bfe:
    case Szext: return follow_bits(op, in, 1);
    case Bfi:
    case Prmt:
    case Shf: return follow_bits(op, in, 2);
    case Xor: return in.any().spread(in.any().bits);
    case Add:
    case Sub:
    case Neg: return spread_upwards(in.any());
    case Mul:
    case Mad:
    case Mul24:
    case Mad24: return follow_product(instruction, in);
    case Dp2a:
    case Dp4a: return follow_only_whole_sources(in);
    default: return in.any().spread();
  }
}

Taint follow_lane(const Op& op, const LaneSources& in) {
  const Instruction& instruction = *op.source;
  const Opcode opcode = instruction.opcode;
  const Family family = family_of(instruction);
  if (in.any().bits == 0) return {};
  if (opcode == Opcode::Selp) return follow_choice(in, in.value(2) != 0);
  if (opcode == Opcode::Cvta) return in.any();
  if (family == Family::Video || opcode == Opcode::CvtPack || opcode == Opcode::Slct)
    return follow_only_whole_sources(in);
  if (is_pair(instruction.type()) && opcode != Opcode::Setp) return follow_pair(instruction, in);
  if (family == Family::Comparison)
    return is_pair(in.type(0)) ? follow_only_whole_sources(in) : follow_comparison(instruction, in);
  return family == Family::Integer ? follow_integer(op, in) : in.any().spread();
}

// A `mov` treats its sources as one run of bits, and its results as another.
void follow_move(UndefinedRegisters& undefined, const Op& op, uint32_t lane) {
  const uint32_t total = bits_of(op.source->type()) * op.source->vector_size;
  const auto source_bits = static_cast<uint32_t>(total / op.in.size());
  const auto result_bits = static_cast<uint32_t>(total / op.out.size());
  const uint32_t step = std::min(source_bits, result_bits);
  std::array<Taint, kMostMovedParts> results = {};
  for (uint32_t at = 0; at < total; at += step) {
    const Taint source = undefined.read(op.in[at / source_bits], lane);
    results[at / result_bits].add((source.bits >> at % source_bits & low_bits(step)) << at % result_bits,
                                  source.cause);
  }
  for (size_t i = 0; i < op.out.size(); ++i) undefined.write(op.out[i], lane, results[i]);
}

}  // namespace

void propagate_in_lanes(const Block& block, UndefinedRegisters& undefined, const Op& op, uint32_t warp,
                        uint32_t lanes) {
  uint32_t tainted = 0;
  for (const Slot slot : op.in) {
    if (!undefined.may_be_undefined(slot, warp)) continue;
    for_each_bit(lanes & ~tainted, [&](uint32_t bit) {
      tainted |= (undefined.read(slot, warp * kWarpSize + bit).bits != 0 ? 1U : 0U) << bit;
    });
  }
  for_each_bit(tainted, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    if (op.source->opcode == Opcode::Mov) return follow_move(undefined, op, lane);
    const Taint result = follow_lane(op, LaneSources(block, undefined, op, lane));
    undefined.write(op.out[0], lane, result);
    if (op.out.size() > 1) undefined.write(op.out[1], lane, result.spread());
  });
  for (const Slot slot : op.out) undefined.define(slot, warp, lanes & ~tainted);
}

}  // namespace kernspect::exec
