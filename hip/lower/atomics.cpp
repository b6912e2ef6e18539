#include "hip/lower/atomics.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "hip/lower/context.hpp"

namespace kernspect::hip {
namespace {

Value* address_of(Instruction& atomic) {
  return isa<StoreInst>(atomic) ? atomic.getOperand(1) : atomic.getOperand(0);
}

void set_scope(Instruction& atomic, SyncScope::ID scope) {
  TypeSwitch<Instruction*>(&atomic).Case<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(
      [scope](auto* access) { access->setSyncScopeID(scope); });
}

// LLVM's own expansion stores even when the comparison fails, which could undo another worker's plain store.
void expand_compare_and_swap(AtomicCmpXchgInst& atomic) {
  IRBuilder<> builder(&atomic);
  Value* address = atomic.getPointerOperand();
  Value* old = builder.CreateLoad(atomic.getCompareOperand()->getType(), address, true);
  Value* is_equal = builder.CreateICmpEQ(old, atomic.getCompareOperand());
  Value* result = builder.CreateInsertValue(PoisonValue::get(atomic.getType()), old, 0);
  result = builder.CreateInsertValue(result, is_equal, 1);
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_equal, &atomic, false));
  builder.CreateStore(atomic.getNewValOperand(), address, true);
  replace(&atomic, result);
}

void expand_update(AtomicRMWInst& atomic) {
  IRBuilder<> builder(&atomic);
  Value* old = builder.CreateLoad(atomic.getType(), atomic.getPointerOperand(), true);
  Value* updated = buildAtomicRMWValue(atomic.getOperation(), builder, old, atomic.getValOperand());
  builder.CreateStore(updated, atomic.getPointerOperand(), true);
  replace(&atomic, old);
}

}  // namespace

void recognise_atomics(Module& module) {
  for (Function& function : module) {
    const bool is_increment = function.getName().contains("__kernspect_increment");
    if (!is_increment && !function.getName().contains("__kernspect_decrement")) continue;
    for (User* user : make_early_inc_range(function.users())) {
      auto* call = cast<CallBase>(user);
      replace(call,
              IRBuilder<>(call).CreateAtomicRMW(
                  is_increment ? AtomicRMWInst::UIncWrap : AtomicRMWInst::UDecWrap, call->getArgOperand(0),
                  call->getArgOperand(1), MaybeAlign(), AtomicOrdering::Monotonic));
    }
  }
}

void mark_shared_atomics(Function& function) {
  for (Instruction* atomic : all_in(function)) {
    if (!is_atomic_access(*atomic)) continue;
    SmallVector<const Value*> objects;
    getUnderlyingObjects(address_of(*atomic), objects, nullptr, 0);
    set_scope(*atomic, all_of(objects, is_shared) ? SyncScope::SingleThread : SyncScope::System);
  }
}

bool is_atomic_access(const Instruction& instruction) {
  return instruction.isAtomic() && !isa<FenceInst>(instruction);
}

bool is_between_workers(const Instruction& atomic) {
  return getAtomicSyncScopeID(&atomic) != SyncScope::SingleThread;
}

bool has_instruction(const Instruction& atomic) {
  const DataLayout& sizes = atomic.getDataLayout();
  if (isa<AtomicCmpXchgInst>(atomic)) return false;
  Type* type = isa<StoreInst>(atomic) ? atomic.getOperand(0)->getType() : atomic.getType();
  const uint64_t size = sizes.getTypeStoreSize(type);
  const auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  if (update == nullptr) return size <= sizes.getPointerSize();
  const AtomicRMWInst::BinOp operation = update->getOperation();
  return size >= 4 && size <= sizes.getPointerSize() && operation <= AtomicRMWInst::UMin &&
         operation != AtomicRMWInst::Nand;
}

void expand_atomic(Instruction& atomic) {
  if (is_between_workers(atomic)) {
    IRBuilder<> builder(&atomic);
    call_runtime(builder, "__kernspect_lock", builder.getVoidTy());
    builder.SetInsertPoint(atomic.getNextNode());
    call_runtime(builder, "__kernspect_unlock", builder.getVoidTy());
  }
  if (auto* load = dyn_cast<LoadInst>(&atomic)) {
    load->setAtomic(AtomicOrdering::NotAtomic);
    load->setVolatile(true);
  } else if (auto* store = dyn_cast<StoreInst>(&atomic)) {
    store->setAtomic(AtomicOrdering::NotAtomic);
    store->setVolatile(true);
  } else if (auto* update = dyn_cast<AtomicRMWInst>(&atomic)) {
    expand_update(*update);
  } else {
    expand_compare_and_swap(cast<AtomicCmpXchgInst>(atomic));
  }
}

}  // namespace kernspect::hip
