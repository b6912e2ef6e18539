#include "hip/pass/register_early.hpp"

#include <llvm/IR/Constants.h>

namespace kernspect::hip {

// Each entry of llvm.global_ctors is a priority, a function and its data.
void register_early(llvm::Module& module) {
  using namespace llvm;
  constexpr int kJustAfterTheStubs = 102;
  GlobalVariable* list = module.getNamedGlobal("llvm.global_ctors");
  auto* entries = list != nullptr ? dyn_cast<ConstantArray>(list->getInitializer()) : nullptr;
  if (entries == nullptr) return;
  std::vector<Constant*> changed;
  for (Value* value : entries->operand_values()) {
    auto* entry = cast<ConstantStruct>(value);
    Constant* priority = entry->getOperand(0);
    if (entry->getOperand(1)->getName() == "__hip_module_ctor")
      priority = ConstantInt::get(priority->getType(), kJustAfterTheStubs);
    changed.push_back(
        ConstantStruct::get(entry->getType(), priority, entry->getOperand(1), entry->getOperand(2)));
  }
  list->setInitializer(ConstantArray::get(entries->getType(), changed));
}

}  // namespace kernspect::hip
