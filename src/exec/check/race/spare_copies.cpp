#include "exec/check/race/spare_copies.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

const ptx::Body* body_with(const Program& program, const Instruction& instruction) {
  for (const auto& [function, routine] : program.routines) {
    const std::vector<Instruction>& all = routine.body.instructions;
    if (!std::less()(&instruction, all.data()) && std::less()(&instruction, all.data() + all.size()))
      return &routine.body;
  }
  return nullptr;
}

// Returns true if a value may go on from this instruction in ways that registers do not show.
bool passes_value_unseen(const Instruction& instruction) {
  const bool is_to_own_memory = instruction.opcode == Opcode::St &&
                                (instruction.space() == Space::Param || instruction.space() == Space::Local);
  return is_to_own_memory || instruction.opcode == Opcode::Call ||
         instruction.info().effect == ptx::Effect::Control;
}

}  // namespace

void SpareCopies::hold(const Op& load, const Op& store, Readers readers, uint32_t rank,
                       const std::function<Finding()>& make) {
  Held& held = held_[{&load, &store, readers.warp}];
  if (held.count++ == 0) held = {make(), rank, 1};
  held.lanes |= readers.lanes;
}

const SpareCopies::Uses& SpareCopies::uses_of(const Instruction& load) {
  const auto [known, is_new] = uses_.try_emplace(&load);
  Uses& uses = known->second;
  if (!is_new) return uses;
  const ptx::Body* body = body_with(state_.launch.program, load);
  uses.has_control = body == nullptr;
  if (body == nullptr) return uses;
  std::vector<std::vector<const Instruction*>> readers(body->registers.size());
  for (const Instruction& each : body->instructions)
    for_each_read(each, [&](uint32_t id) { readers[id].push_back(&each); });
  for (std::vector<const Instruction*> next = {&load}; !next.empty();) {
    const Instruction& instruction = *next.back();
    next.pop_back();
    uses.instructions.push_back(&instruction);
    uses.has_control |= passes_value_unseen(instruction);
    uses.has_exchange |=
        instruction.info().family == Family::Warp || instruction.info().family == Family::Matrix;
    for_each_written(instruction, [&](uint32_t id) {
      std::ranges::copy(std::exchange(readers[id], {}), std::back_inserter(next));
    });
  }
  std::ranges::sort(uses.instructions);
  return uses;
}

bool SpareCopies::is_used(const Instruction& load, Readers readers) {
  const Uses& uses = uses_of(load);
  const uint32_t lanes = uses.has_exchange ? kWholeWarp : readers.lanes;
  return uses.has_control || std::ranges::any_of(writers_, [&](const auto& writer) {
           return (writer.second.warps[readers.warp] & lanes) != 0 &&
                  std::ranges::binary_search(uses.instructions, writer.first);
         });
}

void SpareCopies::finish_block() {
  for (const auto& [key, held] : std::exchange(held_, {})) {
    const auto [load, store, warp] = key;
    if (!is_used(*load->source, {warp, held.lanes})) continue;
    const Finding& finding = held.finding;
    for (uint64_t i = 0; i < held.count; ++i)
      state_.log.add(Rule::Race, *load, *store, [&finding] { return finding; }, held.rank);
  }
  writers_.clear();
}

}  // namespace kernspect::exec
