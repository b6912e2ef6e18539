// Moves, selections and address conversions.
#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

// Treats the sources as one run of bits, and the destinations as another.
void move_bits(const Op& op, Block& block, uint32_t total) {
  const auto source_bits = static_cast<uint32_t>(total / op.in.size());
  const auto result_bits = static_cast<uint32_t>(total / op.out.size());
  block.for_each_active([&](uint32_t lane) {
    std::array<uint64_t, kMostMovedParts> words = {};
    for (size_t i = 0, at = 0; i < op.in.size(); ++i, at += source_bits) {
      words[at / 64] |= (block.registers.read(op.in[i], lane) & low_bits(source_bits)) << at % 64;
    }
    for (size_t i = 0, at = 0; i < op.out.size(); ++i, at += result_bits)
      block.registers.write(op.out[i], lane, words[at / 64] >> at % 64);
  });
}

// The clocks count their own readings, so that runs repeat exactly and a timed loop still ends.
void read_clock(const Op& op, Block& block) {
  constexpr uint64_t kTicksPerReading = 1000;
  const uint32_t shift =
      op.clock == ptx::Special::ClockHi || op.clock == ptx::Special::GlobalTimerHi ? 32 : 0;
  block.clock += kTicksPerReading;
  block.note_poll();
  block.for_each_active([&](uint32_t lane) { block.registers.write(op.out[0], lane, block.clock >> shift); });
}

void bind_copy_of_register(Binder& in) {
  in.use_lanes([](Lane& x) { return x.a; });
  vectorize_arithmetic(in);
}

void bind_mov(Binder& in) {
  if (in.op.in.size() == 1 && in.op.out.size() == 1) return bind_copy_of_register(in);
  const uint32_t total = bits_of(in.instruction.type()) * in.instruction.vector_size;
  in.action.run = [total](const Op& op, Block& block) { move_bits(op, block, total); };
  if (in.op.clock) in.action.run = read_clock;
}

// Global and constant addresses are already generic.
uint64_t window_of(Space space) {
  if (space == Space::Shared || space == Space::ClusterShared) return kSharedWindow;
  return space == Space::Local ? kLocalWindow : 0;
}

void bind_cvta(Binder& in) {
  const uint64_t window = window_of(in.instruction.space());
  const bool leaves_generic = in.take(Modifier::To);
  if (bits_of(in.instruction.type()) != 64) throw Unsupported{"a generic address needs 64 bits"};
  if (in.instruction.space() == Space::Param) {
    return in.use_lanes([](Lane& x) {
      return x.a - kShortParameters < kShortParameterBytes ? x.a - kShortParameters + kParameterWindow : x.a;
    });
  }
  if (window == 0) return bind_copy_of_register(in);
  in.use_lanes([=](Lane& x) {
    if (!leaves_generic) return window + static_cast<uint64_t>(sign_extend(x.a, 32));
    return window_around(x.a) == window ? x.a - window : kNowhere;
  });
}

bool is_in_space(const Block& block, uint64_t address, Space space) {
  const AddressSpace& memory = block.launch.memory;
  const uint64_t start = window_around(address);
  const auto is_constant = [&] {
    return address >= kAllocationStart && address < kDeviceEnd &&
           std::ranges::count(memory.find(address), Extent::Kind::Constant, &Extent::kind) != 0;
  };
  switch (space) {
    case Space::Shared:
      return start == kSharedWindow && (block.cluster.size() == 1 || rank_in(address) == block.rank);
    case Space::ClusterShared: return start == kSharedWindow;
    case Space::Local: return start == kLocalWindow;
    case Space::Param: return start == kParameterWindow;
    case Space::Const: return is_constant();
    default: return start != kSharedWindow && start != kLocalWindow && !is_constant();
  }
}

void test_space(const Op& op, Block& block) {
  block.for_each_active([&](uint32_t lane) {
    const bool holds = is_in_space(block, block.registers.read(op.in[0], lane), op.source->space());
    block.registers.write(op.out[0], lane, holds ? 1 : 0);
  });
}

}  // namespace

void bind_move(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Mov: return bind_mov(in);
    case Opcode::Selp:
      in.use_lanes([](Lane& x) { return x.c != 0 ? x.a : x.b; });
      return vectorize_comparison(in);
    case Opcode::Cvta: return bind_cvta(in);
    case Opcode::Isspacep: in.action.run = test_space; return;
    default: in.use_lanes([](Lane&) { return 0U; });  // a cache policy, which is opaque
  }
}

}  // namespace kernspect::exec
