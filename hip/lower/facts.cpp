#include "hip/lower/facts.hpp"

#include "hip/lower/atomics.hpp"
#include "hip/lower/context.hpp"

namespace kernspect::hip {
namespace {

bool mentions_dynamic_shared(const Value* value) {
  if (isa<GlobalValue>(value)) return is_dynamic_shared(value);
  return isa<Constant>(value) && any_of(cast<Constant>(value)->operand_values(), mentions_dynamic_shared);
}

uint32_t traits_of(const Instruction& instruction) {
  uint32_t traits = 0;
  if (is_meeting(&instruction) && !calls(&instruction, kFurtherStep)) traits |= kThreadsMeet;
  if (calls(&instruction, kExchange)) traits |= kExchangesValues;
  if (calls(&instruction, kPoll) || calls(&instruction, kGridBarrier)) traits |= kWaitsForOthers;
  if (is_atomic_access(instruction) && is_between_workers(instruction)) traits |= kUsesAtomics;
  if (calls(&instruction, "__kernspect_allocate") || calls(&instruction, "__kernspect_release"))
    traits |= kUsesHeap | kUsesAtomics;
  if (any_of(instruction.operand_values(), mentions_dynamic_shared)) traits |= kHasDynamicShared;
  return traits;
}

}  // namespace

uint32_t find_traits(Function& kernel) {
  SetVector<Function*> reached;
  reached.insert(&kernel);
  bool calls_through_pointer = false;
  uint32_t traits = 0;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const Instruction* instruction : all_in(*reached[i])) {
      traits |= traits_of(*instruction);
      if (!calls_own_code(instruction)) continue;
      if (Function* callee = callee_of(instruction)) {
        reached.insert(callee);
      } else if (!std::exchange(calls_through_pointer, true)) {
        for (Function* target : defined_functions(*kernel.getParent())) {
          if (is_called_through_pointers(*target)) reached.insert(target);
        }
      }
    }
  }
  return traits;
}

GlobalVariable* write_facts(Module& module, const Twine& symbol, const BuildFacts& facts,
                            ArrayRef<Constant*> code) {
  const StringRef bytes(reinterpret_cast<const char*>(&facts), sizeof facts);
  std::vector<Constant*> members = {ConstantDataArray::getString(module.getContext(), bytes, false)};
  append_range(members, code);
  Constant* content = ConstantStruct::getAnon(members);
  auto* variable =
      new GlobalVariable(module, content->getType(), true, GlobalValue::ExternalLinkage, content, symbol);
  variable->setAlignment(Align(8));
  variable->setDSOLocal(true);
  return variable;
}

}  // namespace kernspect::hip
