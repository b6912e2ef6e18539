#include "hip/lower/divergence.hpp"

#include <llvm/IR/InlineAsm.h>

namespace kernspect::hip {
namespace {

bool is_source(const Instruction& instruction) {
  if (const auto* call = dyn_cast<CallBase>(&instruction); call != nullptr && call->isInlineAsm())
    return !cast<InlineAsm>(call->getCalledOperand())->getAsmString().empty() || call->arg_empty();
  if (isa<CallBase>(instruction)) return !isa<IntrinsicInst>(instruction);
  return isa<AllocaInst>(instruction) || instruction.isAtomic() || instruction.isVolatile();
}

}  // namespace

std::set<const Value*> find_divergent_values(Function& function, ArrayRef<Fork> forks) {
  std::map<const Value*, const Fork*> by_branch;
  for (const Fork& fork : forks) by_branch[fork.branch] = &fork;
  SetVector<const Value*> found;
  for (const Instruction& instruction : instructions(function)) {
    if (is_source(instruction)) found.insert(&instruction);
  }
  const auto add_uses_after = [&](const Loop& loop) {
    for (const BasicBlock* block : loop.blocks()) {
      for (const Instruction& instruction : *block) {
        for (const User* user : instruction.users()) {
          if (!loop.contains(cast<Instruction>(user))) found.insert(user);
        }
      }
    }
  };
  for (size_t i = 0; i < found.size(); ++i) {
    const Value* value = found[i];
    found.insert(value->user_begin(), value->user_end());
    const auto fork = by_branch.find(value);
    if (fork == by_branch.end()) continue;
    if (fork->second->loop != nullptr) {
      add_uses_after(*fork->second->loop);
    } else {
      for (const PHINode& phi : fork->second->meeting->phis()) found.insert(&phi);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace kernspect::hip
