#include "ptx/analysis/switches.hpp"

#include <algorithm>

namespace kernspect::ptx {
namespace {

// find_switched() gives up after this many rounds, and takes every predicate for a switch. A compiler's
// output settles in two or three, since its definitions come before their uses.
constexpr int kMostRounds = 8;
// After this many instructions, counted once for each pointer, the rest of the pointers stay unsure.
constexpr uint64_t kMostWork = 10'000'000;

bool is_only(const Evidence& evidence, OriginSet set, Origin origin) {
  return std::ranges::equal(evidence.origins.members(set), std::array{origin});
}

// Returns, for each register, whether it is a predicate that depends on a switch.
std::vector<bool> find_switched(const Body& body, const Evidence& evidence, Origin pointer) {
  std::vector<bool> is_switched(body.registers.size());
  bool has_changed = true;
  for (int round = 0; has_changed && round < kMostRounds; ++round) {
    has_changed = false;
    for (const Instruction& instruction : body.instructions) {
      bool sets_predicate = false;
      for_each_written(instruction,
                       [&](uint32_t id) { sets_predicate |= body.registers[id].type == Type::Pred; });
      if (!sets_predicate) continue;
      const auto own = evidence.switches.find(instruction.position.offset);
      bool depends = own != evidence.switches.end() && !is_only(evidence, own->second, pointer);
      for_each_read(instruction, [&](uint32_t id) { depends = depends || is_switched[id]; });
      if (!depends) continue;
      for_each_written(instruction, [&](uint32_t id) {
        has_changed |= !is_switched[id];
        is_switched[id] = true;
      });
    }
  }
  return has_changed ? std::vector(body.registers.size(), true) : is_switched;
}

bool accesses(const Instruction& instruction, const Evidence& evidence, Origin pointer) {
  const uint32_t place = instruction.position.offset;
  for (auto use = evidence.uses.lower_bound({place, 0});
       use != evidence.uses.end() && use->first.first == place; ++use) {
    if (is_access(use->second.role) && is_only(evidence, use->second.address.bases, pointer)) return true;
  }
  return false;
}

bool is_surely_accessed(const ParsedFunction& kernel, const Evidence& evidence, Origin pointer) {
  const std::vector<Instruction>& instructions = kernel.body.instructions;
  const std::vector<bool> is_switched = find_switched(kernel.body, evidence, pointer);
  const auto has_switch = [&](const Instruction& each) {
    return each.guard && is_switched[each.guard->predicate];
  };
  std::vector<bool> leads_there(kernel.flow.blocks.size());
  const auto is_good = [&leads_there](uint32_t block) -> bool { return leads_there[block]; };
  // Going backwards, only a loop's way back is missed, and a first turn of the loop reaches as much without
  // it.
  for (auto index = kernel.flow.order.rbegin(); index != kernel.flow.order.rend(); ++index) {
    const BasicBlock& block = kernel.flow.blocks[*index];
    const auto own = std::span(instructions).subspan(block.begin, block.end - block.begin);
    if (own.empty()) {
      leads_there[*index] = std::ranges::any_of(block.successors, is_good);
      continue;
    }
    const bool is_chosen = has_switch(own.back()) || own.back().opcode == Opcode::Brx;
    leads_there[*index] =
        std::ranges::any_of(own,
                            [&](const Instruction& each) {
                              return !has_switch(each) && accesses(each, evidence, pointer);
                            }) ||
        (is_chosen && !block.successors.empty() ? std::ranges::all_of(block.successors, is_good)
                                                : std::ranges::any_of(block.successors, is_good));
  }
  return leads_there.front();
}

}  // namespace

void find_sure_accesses(const ParsedFunction& function, const Evidence& evidence, Kernel& kernel) {
  uint64_t work = 0;
  for (Parameter& parameter : kernel.parameters) {
    for (PointerField& field : parameter.pointer_fields) {
      work += function.body.instructions.size();
      if (work > kMostWork) return;
      field.is_surely_accessed =
          is_surely_accessed(function, evidence, {Origin::Kind::Slot, parameter.index, field.offset});
    }
  }
}

}  // namespace kernspect::ptx
