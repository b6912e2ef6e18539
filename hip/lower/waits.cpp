#include "hip/lower/waits.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>

#include "hip/lower/atomics.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kHashFactor = 0x9e3779b97f4a7c15;

// Whether `value` is worked out, within one pass of the loop, from a phi of its header that passes `test`.
bool stems_from(const Value* value, const Loop& loop, function_ref<bool(const PHINode&)> test) {
  std::set<const Value*> seen = {value};
  for (std::vector<const Value*> left = {value}; !left.empty();) {
    const auto* instruction = dyn_cast<Instruction>(left.back());
    left.pop_back();
    if (instruction == nullptr || !loop.contains(instruction)) continue;
    if (isa<PHINode>(instruction) && instruction->getParent() == loop.getHeader()) {
      if (test(*cast<PHINode>(instruction))) return true;
      continue;
    }
    for (const Value* operand : instruction->operand_values()) {
      if (seen.insert(operand).second) left.push_back(operand);
    }
  }
  return false;
}

// Whether every pass moves the phi on, and a comparison of it can end the loop.
bool is_counter(const PHINode& phi, const Loop& loop) {
  const Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  if (!isa<BinaryOperator, GetElementPtrInst>(next) ||
      !is_contained(cast<User>(next)->operand_values(), &phi))
    return false;
  SmallVector<BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  exits.push_back(loop.getHeader());
  return any_of(exits, [&](const BasicBlock* block) {
    const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch == nullptr || !branch->isConditional() || !isa<ICmpInst>(branch->getCondition())) return false;
    return any_of(cast<ICmpInst>(branch->getCondition())->operand_values(), [&](const Value* side) {
      if (const auto* widened = dyn_cast<CastInst>(side)) side = widened->getOperand(0);
      return side == &phi || side == next;
    });
  });
}

Value* mix(IRBuilder<>& builder, Value* hash, Value* value) {
  Type* type = value->getType();
  if (type->isAggregateType()) {
    const unsigned count = type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements();
    for (unsigned i = 0; i < count; ++i) hash = mix(builder, hash, builder.CreateExtractValue(value, i));
    return hash;
  }
  const DataLayout& sizes = builder.GetInsertBlock()->getDataLayout();
  if (type->isPtrOrPtrVectorTy()) value = builder.CreatePtrToInt(value, sizes.getIntPtrType(type));
  const auto bits = static_cast<unsigned>(sizes.getTypeSizeInBits(type));
  value = builder.CreateFreeze(builder.CreateBitCast(value, builder.getIntNTy(bits)));
  for (unsigned low = 0; low < bits; low += 64) {
    Value* part = builder.CreateZExtOrTrunc(builder.CreateLShr(value, low), builder.getInt64Ty());
    hash = builder.CreateMul(builder.CreateXor(hash, part), builder.getInt64(kHashFactor));
  }
  return hash;
}

void end_in_poll(const Loop& loop, ArrayRef<Instruction*> deciders) {
  IRBuilder<> builder(&*loop.getHeader()->getParent()->getEntryBlock().getFirstInsertionPt());
  Type* type = builder.getInt64Ty();
  Value* hash = builder.CreateAlloca(type);
  Value* last_hash = builder.CreateAlloca(type);
  builder.SetInsertPoint(loop.getLoopPreheader()->getTerminator());
  builder.CreateStore(builder.getInt64(1), hash);
  builder.CreateStore(builder.getInt64(0), last_hash);
  for (Instruction* value : deciders) {
    const bool is_carried = isa<PHINode>(value) && value->getParent() == loop.getHeader();
    if (value->getType()->isVoidTy() || !(is_carried || value->mayReadFromMemory())) continue;
    builder.SetInsertPoint(*value->getInsertionPointAfterDef());
    builder.CreateStore(mix(builder, builder.CreateLoad(type, hash), value), hash);
  }
  builder.SetInsertPoint(loop.getLoopLatch()->getTerminator());
  Value* now = builder.CreateLoad(type, hash);
  Value* is_repeated = builder.CreateICmpEQ(now, builder.CreateLoad(type, last_hash));
  builder.CreateStore(now, last_hash);
  builder.CreateStore(builder.getInt64(1), hash);
  call_runtime(builder, kPoll, builder.getVoidTy(), {is_repeated, builder.getInt32(0)});
}

}  // namespace

WaitFinder::WaitFinder(Function& function, const CallEffects& effects) : effects_(effects) {
  const PostDominatorTree after(function);
  for (BasicBlock& block : function) {
    const DomTreeNode* meeting = after.getNode(&block)->getIDom();
    for (const BasicBlock* successor : successors(&block)) {
      for (const DomTreeNode* node = after.getNode(successor); node != nullptr && node != meeting;
           node = node->getIDom())
        controls_[node->getBlock()].push_back(block.getTerminator());
    }
  }
}

// Everything in the loop on which it depends whether a lane leaves.
std::vector<Instruction*> WaitFinder::find_deciders(const Loop& loop) const {
  SetVector<Instruction*> found;
  const auto add = [&](Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction != nullptr && loop.contains(instruction)) found.insert(instruction);
  };
  SmallVector<BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  for (BasicBlock* block : exits) add(block->getTerminator());
  for (size_t i = 0; i < found.size(); ++i) {
    Instruction* instruction = found[i];
    for (Value* operand : instruction->operand_values()) add(operand);
    if (const auto* phi = dyn_cast<PHINode>(instruction)) {
      for (BasicBlock* from : phi->blocks()) add(from->getTerminator());
    }
    const auto controls = controls_.find(instruction->getParent());
    if (!instruction->isTerminator() || controls == controls_.end()) continue;
    for (Instruction* branch : controls->second) add(branch);
  }
  return {found.begin(), found.end()};
}

// A fence makes the compiler read a plain variable afresh, so programs wait on those too.
bool WaitFinder::is_poll(const Instruction& instruction, const Loop& loop, bool has_fence) const {
  if (instruction.use_empty()) return false;
  if (const auto* call = dyn_cast<CallBase>(&instruction)) return effects_.of(*call).polls;
  const bool is_watched_load = isa<LoadInst>(instruction) && (instruction.isVolatile() || has_fence);
  if (!is_watched_load && !is_atomic_access(instruction)) return false;
  const Value* address = instruction.getOperand(0);
  if (is_private_or_constant(address)) return false;
  const auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction);
  const auto is_own_result = [&](const PHINode& phi) {
    const Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
    return !is_counter(phi, loop) &&
           stems_from(next, loop, [&](const PHINode& each) { return &each == &phi; });
  };
  if (swap != nullptr && stems_from(swap->getCompareOperand(), loop, is_own_result)) return false;
  return !stems_from(address, loop, [&](const PHINode& phi) { return is_counter(phi, loop); });
}

bool WaitFinder::add_poll(const Loop& loop) const {
  std::vector<const Instruction*> body;
  for (const BasicBlock* block : loop.blocks()) append_range(body, make_pointer_range(*block));
  const bool has_fence = any_of(body, [](const Instruction* each) { return isa<FenceInst>(each); });
  const auto polls = [&](const Instruction* each) { return is_poll(*each, loop, has_fence); };
  if (none_of(body, polls)) return false;

  // One thread may poll for its whole block, and pass on what it saw through memory and a barrier.
  const std::vector<Instruction*> deciders = find_deciders(loop);
  const auto reads_others = [](const Instruction* each) {
    return isa<LoadInst>(each) && !is_private_or_constant(each->getOperand(0));
  };
  const bool is_relayed = any_of(body, is_barrier) && any_of(deciders, reads_others);
  // A poll may also set a variable on the thread's own stack, which then ends the loop.
  const auto reads_stack = [](const Instruction* each) {
    return isa<LoadInst>(each) && isa<AllocaInst>(getUnderlyingObject(each->getOperand(0), 0));
  };
  if (!is_relayed && none_of(deciders, polls) && none_of(deciders, reads_stack)) return false;
  end_in_poll(loop, deciders);
  return true;
}

}  // namespace kernspect::hip
