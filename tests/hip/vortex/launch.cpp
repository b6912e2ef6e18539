// Chooses the warp that runs next, and decodes its instruction.
#include "launch.hpp"

#include <chrono>

#include "arithmetic.hpp"

namespace vortex_model {
namespace {

std::string place_of(const Warp& warp, uint64_t pc) {
  return "core " + std::to_string(warp.core) + ", warp " + std::to_string(warp.index) + ", lanes " +
         hex(warp.mask) + ", at " + hex(pc);
}

}  // namespace

Launch::Launch(const Machine& machine, Memory& memory, uint64_t entry, uint64_t arguments)
    : machine_(machine), memory_(memory), random_(machine.seed) {
  for (uint32_t core = 0; core < machine.cores; ++core) {
    cores_.push_back({arguments, std::vector<uint8_t>(machine.usable_local_memory())});
    for (uint32_t index = 0; index < machine.warps; ++index) warps_.push_back({core, index});
    start(warps_[core * machine.warps], entry);
  }
}

void Launch::start(Warp& warp, uint64_t pc) {
  warp.pc = pc;
  warp.mask = 1;
  warp.splits.clear();
  warp.lanes.resize(machine_.lanes);
  for (Lane& lane : warp.lanes) {
    for (uint64_t& value : lane.x) value = machine_.to_register(random_());
    for (uint64_t& value : lane.f) value = random_() | kFloatBox;
    lane.x[0] = 0;
  }
}

void Launch::run(uint64_t milliseconds) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(milliseconds);
  for (uint64_t turns = 1; Warp* warp = next_warp(); ++turns) {
    for (uint32_t left = length_of_turn(); left > 0 && warp->mask != 0 && !warp->is_waiting; --left)
      step(*warp);
    if (turns % 4096 != 0 || Clock::now() < deadline) continue;
    std::string places;
    for (const Warp& each : warps_) places += each.mask != 0 ? "\n  " + place_of(each, each.pc) : "";
    throw Fault{"the time ran out, with these warps still running:" + places};
  }
}

// A warp that waits at wspawn is woken once it is alone, and then runs that instruction again.
Warp* Launch::next_warp() {
  if (machine_.seed != 0) turn_ = random_() % warps_.size();
  for (size_t tried = 0; tried < warps_.size(); ++tried) {
    if (++turn_ == warps_.size()) turn_ = 0;
    Warp& warp = warps_[turn_];
    if (warp.is_waiting && active_warps(warp.core) == 1) warp.is_waiting = false;
    if (warp.mask != 0 && !warp.is_waiting) return &warp;
  }
  return nullptr;
}

// Most turns are one instruction. A few are long, so that one warp can get far ahead of another.
uint32_t Launch::length_of_turn() {
  if (machine_.seed == 0) return 1;
  const uint64_t drawn = random_();
  return drawn % 64 != 0 ? 1 : 1 + (drawn >> 8) % 512;
}

void Launch::step(Warp& warp) {
  const uint64_t pc = warp.pc;
  ++warp.instructions;
  most_lanes_ = std::max(most_lanes_, std::popcount(warp.mask));
  try {
    warp.pc += 4;
    execute(warp, {uint32_t(read(warp, pc, 4))}, pc);
    warp.for_each_lane([](Lane& lane) { lane.x[0] = 0; });
  } catch (const Fault& fault) {
    throw Fault{place_of(warp, pc) + ": " + fault.cause};
  }
}

void Launch::execute(Warp& warp, Instruction instruction, uint64_t pc) {
  const auto give = [&](uint64_t value) {
    warp.for_each_lane([&](Lane& lane) { lane.x[instruction.rd()] = machine_.to_register(value); });
  };
  switch (instruction.opcode()) {
    case 0x37: return give(instruction.u_immediate());       // lui
    case 0x17: return give(pc + instruction.u_immediate());  // auipc
    case 0x6f:                                               // jal
      warp.pc = pc + instruction.j_immediate();
      return give(pc + 4);
    case 0x67:  // jalr
      warp.pc = uniform(warp, instruction.rs1(), "the target of a jump") + instruction.i_immediate();
      warp.pc = machine_.to_unsigned(warp.pc & ~uint64_t{1});
      return give(pc + 4);
    case 0x63: return branch(warp, instruction, pc);
    case 0x0b: return control_warp(warp, instruction, pc);
    case 0x73: return access_csr(warp, instruction);
    case 0x0f: return;  // A fence has nothing to order.
    case 0x03:
    case 0x07: return warp.for_each_lane([&](Lane& lane) { load(warp, instruction, lane); });
    case 0x23:
    case 0x27: return warp.for_each_lane([&](Lane& lane) { store(warp, instruction, lane); });
    case 0x2f: return warp.for_each_lane([&](Lane& lane) { atomic(warp, instruction, lane); });
    case 0x13:
    case 0x1b:
    case 0x33:
    case 0x3b:
      return warp.for_each_lane(
          [&](Lane& lane) { lane.x[instruction.rd()] = integer_result(machine_, instruction, lane); });
    case 0x43:
    case 0x47:
    case 0x4b:
    case 0x4f:
    case 0x53:
      return warp.for_each_lane([&](Lane& lane) { run_float(machine_, instruction, warp.fcsr >> 5, lane); });
    default: instruction.refuse();
  }
}

void Launch::access_csr(Warp& warp, Instruction instruction) {
  const uint32_t number = instruction.field(20, 12), operation = instruction.funct3() & 3;
  if (operation == 0) instruction.refuse();  // Nothing handles an ecall or an ebreak.
  const uint64_t operand = instruction.funct3() >= 4 ? instruction.rs1() : warp.leader().x[instruction.rs1()];
  const uint64_t old = read_csr(warp, warp.leader(), number);
  warp.for_each_lane(
      [&](Lane& lane) { lane.x[instruction.rd()] = machine_.to_register(read_csr(warp, lane, number)); });
  if (operation != 1 && instruction.rs1() == 0) return;
  const uint64_t value = operation == 1 ? operand : operation == 2 ? old | operand : old & ~operand;
  switch (number) {
    case 0x001: warp.fcsr = (warp.fcsr & 0xe0) | (value & 0x1f); break;
    case 0x002: warp.fcsr = (warp.fcsr & 0x1f) | (value & 7) << 5; break;
    case 0x003: warp.fcsr = value & 0xff; break;
    case 0x340: cores_[warp.core].scratch = value; break;
    default: instruction.refuse();
  }
}

uint64_t Launch::read_csr(const Warp& warp, const Lane& lane, uint32_t number) const {
  const uint64_t lane_index = &lane - warp.lanes.data();
  switch (number) {
    case 0x001: return warp.fcsr & 0x1f;
    case 0x002: return warp.fcsr >> 5;
    case 0x003: return warp.fcsr;
    case 0x340: return cores_[warp.core].scratch;
    case 0xb00:  // The counts of cycles and of instructions, and then their upper halves.
    case 0xb02: return warp.instructions;
    case 0xb80:
    case 0xb82: return warp.instructions >> 32;
    case 0xcc0: return lane_index;
    case 0xcc1: return warp.index;
    case 0xcc2: return warp.core;
    case 0xcc3: return active_warps(warp.core);
    case 0xcc4: return warp.mask;
    case 0xf14: return (&warp - warps_.data()) * machine_.lanes + lane_index;
    case 0xfc0: return machine_.lanes;
    case 0xfc1: return machine_.warps;
    case 0xfc2: return machine_.cores;
    case 0xfc3: return machine_.local_memory_base();
    default: throw Fault{"this machine has no CSR " + hex(number)};
  }
}

uint32_t Launch::active_warps(uint32_t core) const {
  uint32_t mask = 0;
  for (uint32_t index = 0; index < machine_.warps; ++index)
    mask |= uint32_t{warps_[core * machine_.warps + index].mask != 0} << index;
  return mask;
}

std::string Launch::usage() const {
  std::string text = "lanes=" + std::to_string(most_lanes_) + " instructions=";
  for (const Warp& warp : warps_) text += std::to_string(warp.instructions) + ",";
  text.pop_back();
  return text;
}

}  // namespace vortex_model
