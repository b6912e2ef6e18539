#include "hip/lower/waits.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>

#include "hip/lower/atomics.hpp"
#include "hip/lower/context.hpp"

namespace kernspect::hip {
namespace {

constexpr uint64_t kHashFactor = 0x9e3779b97f4a7c15;

// Whether the value is the same in every pass, although the loop may work it out afresh from the indices.
bool is_fixed_in(const Value* value, const Loop& loop, int depth = 0) {
  constexpr int kDeepest = 6;
  if (loop.isLoopInvariant(value)) return true;
  if (const auto* load = dyn_cast<LoadInst>(value))
    return is_index(getUnderlyingObject(load->getPointerOperand()));
  return depth < kDeepest && isa<BinaryOperator, CastInst>(value) &&
         all_of(
             cast<User>(value)->operand_values(),
             [&](const Value* part) { return is_fixed_in(part, loop, depth + 1); });
}

// Whether every pass moves the phi on, and a comparison of it can end the loop.
bool is_counter(const PHINode& phi, const Loop& loop) {
  const Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  if (!isa<BinaryOperator, GetElementPtrInst>(next)) return false;
  const auto operands = cast<User>(next)->operand_values();
  const auto is_fixed = [&](const Value* each) { return each == &phi || is_fixed_in(each, loop); };
  if (!is_contained(operands, &phi) || !all_of(operands, is_fixed)) return false;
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

// Whether `value` moves on with the loop's counter. A remainder or a quotient of it does not, since those
// repeat.
bool follows_counter(const Value* value, const Loop& loop) {
  SetVector<const Value*> parts;
  parts.insert(value);
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto* instruction = dyn_cast<Instruction>(parts[i]);
    if (instruction == nullptr || !loop.contains(instruction)) continue;
    if (instruction->isIntDivRem() || instruction->getOpcode() == Instruction::And ||
        instruction->getOpcode() == Instruction::LShr || instruction->getOpcode() == Instruction::AShr)
      continue;
    if (!isa<PHINode>(instruction) || instruction->getParent() != loop.getHeader()) {
      parts.insert(instruction->value_op_begin(), instruction->value_op_end());
    } else if (is_counter(*cast<PHINode>(instruction), loop)) {
      return true;
    }
  }
  return false;
}

const Value* without_casts(const Value* value) {
  while (isa<CastInst>(value)) value = cast<CastInst>(value)->getOperand(0);
  return value;
}

// Whether the loop goes round only if the swap has failed, and then expects what the swap found. Some thread
// succeeds in each pass of such a loop, so it waits for nobody.
bool is_retried(const AtomicCmpXchgInst& swap, const Loop& loop) {
  const auto is_found = [&swap](const Value* value) {
    const auto* part = dyn_cast<ExtractValueInst>(without_casts(value));
    return part != nullptr && part->getAggregateOperand() == &swap && part->getIndices()[0] == 0;
  };
  const auto* expected = dyn_cast<PHINode>(without_casts(swap.getCompareOperand()));
  const BasicBlock* tail = loop.getLoopLatch();
  while (tail->getSinglePredecessor() != nullptr &&
         tail->getSinglePredecessor()->getSingleSuccessor() == tail)
    tail = tail->getSinglePredecessor();
  const BasicBlock* last = tail->getSinglePredecessor();
  const auto* branch = last != nullptr ? dyn_cast<BranchInst>(last->getTerminator()) : nullptr;
  const auto* test =
      branch != nullptr && branch->isConditional() ? dyn_cast<CmpInst>(branch->getCondition()) : nullptr;
  if (test == nullptr || expected == nullptr || expected->getParent() != loop.getHeader()) return false;
  const auto is_expected = [expected](const Value* value) { return without_casts(value) == expected; };
  const bool goes_round_if_unequal =
      test->isEquality() && test->isTrueWhenEqual() == (branch->getSuccessor(1) == tail);
  return goes_round_if_unequal && is_found(expected->getIncomingValueForBlock(loop.getLoopLatch())) &&
         any_of(test->operand_values(), is_found) && any_of(test->operand_values(), is_expected);
}

// Whether it takes the next item of a queue, as in `while ((i = atomicAdd(next, 1)) < n)`. Nothing in the
// loop takes the count back, so the loop ends whatever other threads do.
bool draws_ticket(const AtomicRMWInst& update, const Loop& loop) {
  const auto* amount = dyn_cast<ConstantInt>(update.getValOperand());
  if (update.getOperation() != AtomicRMWInst::Add || amount == nullptr || amount->getSExtValue() <= 0)
    return false;
  const auto changes_counter = [&](const User* user) {
    const auto* other = dyn_cast<Instruction>(user);
    return other != nullptr && other != &update && loop.contains(other) && other->mayWriteToMemory();
  };
  const auto is_bound = [](const User* user) {
    return isa<ICmpInst>(user) && cast<ICmpInst>(user)->isRelational();
  };
  return none_of(update.getPointerOperand()->users(), changes_counter) && any_of(update.users(), is_bound);
}

bool is_fence(const Instruction* instruction) {
  const auto* call = dyn_cast<CallBase>(instruction);
  if (call == nullptr || !call->isInlineAsm()) return isa<FenceInst>(instruction);
  return StringRef(cast<InlineAsm>(call->getCalledOperand())->getConstraintString()).contains("~{memory}");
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

class WaitFinder {
 public:
  WaitFinder(Function& function, const CallEffects& effects);

  void add_poll_if_waiting(const Loop& loop) const;

 private:
  std::vector<Instruction*> find_deciders(const Loop& loop) const;
  bool is_poll(const Instruction& instruction, const Loop& loop, bool has_fence) const;

  const CallEffects& effects_;

  // For each block, the branches that decide whether it runs.
  std::map<const BasicBlock*, std::vector<Instruction*>> controls_;
};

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
  if (swap != nullptr && is_retried(*swap, loop)) return false;
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  if (update != nullptr && draws_ticket(*update, loop)) return false;
  return !follows_counter(address, loop);
}

void WaitFinder::add_poll_if_waiting(const Loop& loop) const {
  std::vector<const Instruction*> body;
  for (const BasicBlock* block : loop.blocks()) append_range(body, make_pointer_range(*block));
  const bool has_fence = any_of(body, is_fence);
  const auto polls = [&](const Instruction* each) { return is_poll(*each, loop, has_fence); };
  if (none_of(body, polls)) return;

  // What a poll saw may also reach the exit through plain memory, as when one thread polls for its whole
  // block.
  std::set<const Value*> written;
  for (const Instruction* each : body) {
    if (isa<StoreInst>(each)) written.insert(getUnderlyingObject(each->getOperand(1), 0));
  }
  const bool has_barrier = any_of(body, is_barrier);
  const auto relays = [&](const Instruction* each) {
    return isa<LoadInst>(each) && (written.contains(getUnderlyingObject(each->getOperand(0), 0)) ||
                                   (has_barrier && !is_private_or_constant(each->getOperand(0))));
  };
  const std::vector<Instruction*> deciders = find_deciders(loop);
  if (any_of(deciders, polls) || any_of(deciders, relays)) end_in_poll(loop, deciders);
}

}  // namespace

void add_polls(Function& function, const CallEffects& effects) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  const WaitFinder finder(function, effects);
  for (const Loop* loop : loops.getLoopsInPreorder()) finder.add_poll_if_waiting(*loop);
}

}  // namespace kernspect::hip
