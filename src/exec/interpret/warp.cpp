// Instructions by which the lanes of a warp exchange values.
#include "exec/interpret/float_type.hpp"
#include "exec/ir/shuffle.hpp"

namespace kernspect::exec {
namespace {

// One lane's view of an exchange.
struct Exchange {
  const WarpValues& values;
  uint32_t own;      // its place in the warp
  uint32_t members;  // those of its mask that are taking part
  Lane operands;     // a and b, and the second result
};

template <class Compute>
void finish_lanes(const Op& op, Block& block, uint32_t warp, uint32_t lanes, uint32_t present,
                  const WarpValues& values, const Compute& compute) {
  const Registers& registers = block.registers;
  const std::optional<Slot> mask = op.collective.value_or(Collective{}).members;
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    Exchange exchange{
        values, bit, mask ? static_cast<uint32_t>(registers.read(*mask, lane)) & present : present, {}};
    if (op.in.size() == 2)
      exchange.operands = {registers.read(op.in[0], lane), registers.read(op.in[1], lane)};
    const uint64_t result = compute(exchange);
    if (!op.out.empty()) registers.write(op.out[0], lane, result);
    if (op.out.size() > 1) registers.write(op.out[1], lane, exchange.operands.second);
  });
}

// The forms without .sync take whichever lanes are there.
template <class Compute>
void use_exchange(Binder& in, Compute compute) {
  in.use_meeting([compute, has_mask = in.take(Modifier::Sync)](const Op& op, Block& block, uint32_t warp,
                                                               uint32_t lanes, uint32_t present,
                                                               const WarpValues& values) {
    finish_lanes(op, block, warp, lanes, present, values, [&](Exchange& exchange) {
      if (!has_mask) exchange.members = present;
      return compute(exchange);
    });
  });
  vectorize_exchange(in);
}

void bind_shuffle(Binder& in) {
  const std::initializer_list<Modifier> modes = {Modifier::Up, Modifier::Down, Modifier::Bfly, Modifier::Idx};
  const Modifier mode = std::data(modes)[in.require_one(modes)];
  use_exchange(in, [mode](Exchange& x) {
    const ShuffleSource source =
        shuffle_source(mode, x.own, static_cast<uint32_t>(x.operands.a), static_cast<uint32_t>(x.operands.b));
    x.operands.second = source.fits & 1;
    return x.values[source.lane];
  });
}

uint32_t lanes_where(const Exchange& x, uint64_t value) {
  uint32_t lanes = 0;
  for_each_bit(x.members, [&](uint32_t bit) { lanes |= (x.values[bit] == value ? 1U : 0U) << bit; });
  return lanes;
}

void bind_vote(Binder& in) {
  const size_t mode = in.require_one({Modifier::All, Modifier::Any, Modifier::Uni, Modifier::Ballot});
  use_exchange(in, [mode](Exchange& x) {
    const uint32_t ayes = lanes_where(x, 1);
    const std::array holds = {ayes == x.members, ayes != 0, ayes == x.members || ayes == 0};
    return mode < holds.size() ? static_cast<uint32_t>(holds[mode]) : ayes;
  });
}

void bind_match(Binder& in) {
  const bool wants_all = in.require_one({Modifier::All, Modifier::Any}) == 0;
  use_exchange(in, [wants_all](Exchange& x) {
    const uint32_t same = lanes_where(x, x.values[x.own]);
    x.operands.second = same == x.members ? 1 : 0;
    return wants_all && same != x.members ? 0 : same;
  });
}

std::function<uint64_t(uint64_t, uint64_t)> take_reduction(Binder& in) {
  if (in.take(Modifier::Add)) return std::plus();
  if (in.take(Modifier::And)) return std::bit_and();
  if (in.take(Modifier::Or)) return std::bit_or();
  if (in.take(Modifier::Xor)) return std::bit_xor();
  const bool is_max = in.require_one({Modifier::Min, Modifier::Max}) == 1;
  if (is_float(in.instruction.type())) {
    return [is_max, type = FloatType::of(in.instruction.type())](uint64_t a, uint64_t b) {
      return type.encode(extreme(type.decode(a), type.decode(b), is_max));
    };
  }
  return [is_max, type = IntegerType::of(in.instruction.type())](uint64_t a, uint64_t b) {
    return (type.value(a) < type.value(b)) == is_max ? b : a;
  };
}

void bind_reduction(Binder& in) {
  use_exchange(in, [reduce = take_reduction(in)](Exchange& x) {
    std::optional<uint64_t> result;
    for_each_bit(x.members,
                 [&](uint32_t bit) { result = result ? reduce(*result, x.values[bit]) : x.values[bit]; });
    return result.value_or(0);
  });
}

void read_active_mask(const Op& op, Block& block) {
  block.for_each_active(
      [&](uint32_t lane) { block.registers.write(op.out[0], lane, block.active().warps[lane / kWarpSize]); });
}

}  // namespace

void bind_warp(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Shfl: return bind_shuffle(in);
    case Opcode::Vote: return bind_vote(in);
    case Opcode::Match: return bind_match(in);
    case Opcode::Redux: return bind_reduction(in);
    case Opcode::Activemask: in.action.run = read_active_mask; return;
    case Opcode::Elect:
      return use_exchange(in, [](Exchange& x) {
        const auto leader = static_cast<uint32_t>(std::countr_zero(x.members));
        x.operands.second = leader == x.own ? 1 : 0;
        return leader;
      });
    default: return use_exchange(in, [](Exchange&) { return 0U; });
  }
}

}  // namespace kernspect::exec
