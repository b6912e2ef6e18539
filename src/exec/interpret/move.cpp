// Moves, selections and address conversions.
#include "exec/interpret/instructions.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kMostParts = 8;

Type bits_type(size_t bits) {
  return ptx::find_type(fmt::format(".b{}", bits)).value_or(Type::None);
}

// Treats the sources as one run of bits, and the destinations as another.
void move_bits(const Op& op, Machine& machine, uint32_t total) {
  const auto source_bits = static_cast<uint32_t>(total / op.in.size());
  const auto result_bits = static_cast<uint32_t>(total / op.out.size());
  machine.active().for_each([&](uint32_t lane) {
    std::array<uint64_t, kMostParts> words = {};
    for (size_t i = 0, at = 0; i < op.in.size(); ++i, at += source_bits) {
      words[at / 64] |= (machine.registers.read(op.in[i], lane) & low_bits(source_bits)) << at % 64;
    }
    for (size_t i = 0, at = 0; i < op.out.size(); ++i, at += result_bits)
      machine.registers.write(op.out[i], lane, words[at / 64] >> at % 64);
  });
}

void decode_mov(Decoder& in) {
  const Instruction& instruction = in.instruction;
  const size_t source_count = in.operand(1).parts().size();
  if (in.operand(0).parts().size() == 1 && source_count == 1 && instruction.type() != Type::B128) {
    return vectorize_arithmetic(in.emit_lanes([](Lane& x) { return x.a; }));
  }
  const uint32_t total = bits_of(instruction.type()) * instruction.vector_size;
  std::vector<Slot> sources = in.sources(
      in.operand(1), instruction.vector_size > 1 ? instruction.type() : bits_type(total / source_count));
  std::vector<Slot> results = in.destinations(in.operand(0));
  for (const size_t side : {0, 1}) {
    std::vector<Slot>& slots = side == 0 ? results : sources;
    if (total == 128 && slots.size() == 1 && in.operand(side).is(OperandKind::Register))
      slots.push_back(high_half(slots[0]));
    if (!std::has_single_bit(slots.size()) || slots.size() > kMostParts || total / slots.size() > 64)
      throw Unsupported{"its operands do not fit its type"};
  }
  Op& op = in.emit([total](const Op& self, Machine& machine) { move_bits(self, machine, total); });
  op.in = std::move(sources);
  op.out = std::move(results);
}

// Global, constant and parameter addresses are already generic.
uint64_t window_of(Space space) {
  if (space == Space::ClusterShared) throw Unsupported{"clusters are out of its scope"};
  if (space == Space::Shared) return kSharedWindow;
  return space == Space::Local ? kLocalWindow : 0;
}

void decode_cvta(Decoder& in) {
  const uint64_t window = window_of(in.instruction.space());
  const bool leaves_generic = in.take(Modifier::To);
  if (bits_of(in.instruction.type()) != 64) throw Unsupported{"a generic address needs 64 bits"};
  if (window == 0) return vectorize_arithmetic(in.emit_lanes([](Lane& x) { return x.a; }));
  in.emit_lanes([=](Lane& x) {
    if (!leaves_generic) return window + static_cast<uint64_t>(sign_extend(x.a, 32));
    return window_around(x.a) == window ? x.a - window : kNowhere;
  });
}

bool is_in_space(const AddressSpace& memory, uint64_t address, Space space) {
  const uint64_t start = window_around(address);
  const auto is_constant = [&] {
    return address >= kAllocationStart && address < kDeviceEnd &&
           std::ranges::count(memory.find(address), Extent::Kind::Constant, &Extent::kind) != 0;
  };
  switch (space) {
    case Space::Shared:
    case Space::ClusterShared: return start == kSharedWindow;
    case Space::Local: return start == kLocalWindow;
    case Space::Param: return start == kParameterWindow;
    case Space::Const: return is_constant();
    default: return start != kSharedWindow && start != kLocalWindow && !is_constant();
  }
}

void decode_isspacep(Decoder& in) {
  const Slot address = in.source(1);
  in.emit([address, result = in.destination(in.operand(0)), space = in.instruction.space()](
              const Op&, Machine& machine) {
    machine.active().for_each([&](uint32_t lane) {
      machine.registers.write(
          result, lane,
          is_in_space(machine.launch.memory, machine.registers.read(address, lane), space) ? 1 : 0);
    });
  });
}

}  // namespace

void decode_move(Decoder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Mov: return decode_mov(in);
    case Opcode::Selp:
      return vectorize_comparison(in.emit_lanes([](Lane& x) { return x.c != 0 ? x.a : x.b; }));
    case Opcode::Cvta: return decode_cvta(in);
    case Opcode::Isspacep: return decode_isspacep(in);
    default:
      in.emit_lanes(in.destinations(in.operand(0)), {},
                    [](Lane&) { return 0U; });  // a cache policy, which is opaque
  }
}

}  // namespace kernspect::exec
