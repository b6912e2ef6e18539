// Branches, and Vortex's own instructions that start warps and change their masks.
#include "launch.hpp"

namespace vortex_model {
namespace {

template <class Test>
uint32_t lanes_where(Warp& warp, Test test) {
  uint32_t mask = 0;
  warp.for_each_lane([&](const Lane& lane) { mask |= uint32_t{test(lane)} << (&lane - warp.lanes.data()); });
  return mask;
}

// A predicate is bit 0 of rs1.
uint32_t lanes_with_predicate(Warp& warp, Instruction instruction, bool is_negated) {
  return lanes_where(warp, [&](const Lane& lane) { return (lane.x[instruction.rs1()] & 1) != is_negated; });
}

// It does not branch. The larger side goes on, and the other later starts again from the next instruction.
void split(Warp& warp, Instruction instruction) {
  const uint32_t yes = lanes_with_predicate(warp, instruction, instruction.rs2() != 0), no = warp.mask & ~yes;
  warp.for_each_lane([&](Lane& lane) {
    if (instruction.rd() != 0) lane.x[instruction.rd()] = warp.splits.size();
  });
  if (yes == 0 || no == 0) return;
  if (warp.splits.size() + 1 >= warp.lanes.size()) throw Fault{"the stack of splits is full"};
  const uint32_t first = std::popcount(yes) >= std::popcount(no) ? yes : no;
  warp.splits.push_back({warp.mask, warp.mask & ~first, warp.pc});
  warp.mask = first;
}

}  // namespace

void Launch::branch(Warp& warp, Instruction instruction, uint64_t pc) {
  const uint32_t comparison = instruction.funct3() >> 1;
  if (comparison == 1) instruction.refuse();
  const uint32_t taken = lanes_where(warp, [&](const Lane& lane) {
    const uint64_t a = lane.x[instruction.rs1()], b = lane.x[instruction.rs2()];
    const bool holds = comparison == 0 ? a == b : comparison == 2 ? int64_t(a) < int64_t(b) : a < b;
    return holds != (instruction.funct3() & 1);
  });
  if (taken != 0 && taken != warp.mask)
    throw Fault{"a divergent branch, which only lanes " + hex(taken) + " take"};
  if (taken != 0) warp.pc = pc + instruction.b_immediate();
}

uint64_t Launch::uniform(Warp& warp, uint32_t source, const char* what) const {
  const uint64_t value = warp.leader().x[source];
  if (lanes_where(warp, [&](const Lane& lane) { return lane.x[source] != value; }) != 0)
    throw Fault{std::string("the lanes disagree about ") + what};
  return machine_.to_unsigned(value);
}

// Our images use neither the hardware's barriers nor its votes and shuffles, so the model has none.
void Launch::control_warp(Warp& warp, Instruction instruction, uint64_t pc) {
  const uint64_t all_lanes = (uint64_t{1} << machine_.lanes) - 1;
  if (instruction.funct7() != 0) instruction.refuse();
  switch (instruction.funct3()) {
    case 0: warp.mask = uniform(warp, instruction.rs1(), "the mask of a tmc") & all_lanes; break;
    case 1: return spawn(warp, instruction, pc);
    case 2: return split(warp, instruction);
    case 3: return join(warp, instruction, pc);
    case 5: {  // pred
      const uint32_t staying = lanes_with_predicate(warp, instruction, instruction.rd() != 0);
      warp.mask = staying != 0 ? staying : uniform(warp, instruction.rs2(), "the mask of a pred") & all_lanes;
      break;
    }
    default: instruction.refuse();
  }
}

void Launch::spawn(Warp& warp, Instruction instruction, uint64_t pc) {
  if (warp.index != 0) throw Fault{"only warp 0 may run wspawn"};
  if (active_warps(warp.core) != 1) {
    warp.is_waiting = true;
    warp.pc = pc;
    return;
  }
  const uint64_t count = uniform(warp, instruction.rs1(), "the count of a wspawn");
  for (uint32_t index = 1; index < count && index < machine_.warps; ++index)
    start(warps_[warp.core * machine_.warps + index],
          uniform(warp, instruction.rs2(), "the address of a wspawn"));
}

// rs1 is the depth of the stack before the split, so an equal depth means that the lanes did not part there.
void Launch::join(Warp& warp, Instruction instruction, uint64_t pc) const {
  const uint64_t depth = uniform(warp, instruction.rs1(), "the depth of a join");
  if (depth == warp.splits.size()) return;
  if (warp.splits.empty() || depth != warp.splits.size() - 1)
    throw Fault{"an unbalanced join, to depth " + hex(depth) + " from " + hex(warp.splits.size())};
  Split& top = warp.splits.back();
  if (top.join == 0) {
    top.join = pc;
    warp.mask = top.other_mask;
    warp.pc = top.resume;
  } else {
    if (top.join != pc) throw Fault{"the other side of this split reached another join, at " + hex(top.join)};
    warp.mask = top.whole_mask;
    warp.splits.pop_back();
  }
}

}  // namespace vortex_model
