#include "hip/lower/steps.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "hip/device/protocol.hpp"
#include "hip/lower/waits.hpp"

namespace kernspect::hip {
namespace {

// A lanes build needs up to three orders for one shuffle or counting barrier.
constexpr uint32_t kOrdersPerMeeting = 4;

// After this many accesses there is a step in any case, which keeps the time to place them linear.
constexpr size_t kMostPendingAccesses = 1024;

// A copy of up to this size is one load and one store on a GPU, with all lanes' loads first.
constexpr uint64_t kLargestSplitCopy = 256;

void add_steps(ArrayRef<Instruction*> places, StringRef kind) {
  for (Instruction* before : places) {
    IRBuilder<> builder(before);
    call_runtime(builder, kind, builder.getVoidTy(), {builder.getInt32(0)});
  }
}

// A `goto` into a loop gives it a second header.
bool has_irreducible_loop(Function& function) {
  const DominatorTree dominators(function);
  ReversePostOrderTraversal<const Function*> order(&function);
  return containsIrreducibleCFG<const BasicBlock*>(order, LoopInfo(dominators));
}

// Gives each loop a preheader, and a latch that only the lanes which go round again pass through.
void normalise_loops(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->getLoopPreheader() == nullptr)
      InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false);
    SmallVector<BasicBlock*> latches;
    loop->getLoopLatches(latches);
    const SmallSetVector<BasicBlock*, 4> distinct(latches.begin(), latches.end());
    SplitBlockPredecessors(loop->getHeader(), distinct.getArrayRef(), ".latch", &dominators, &loops);
  }
}

void split_overlapping_copies(Function& function, AccessReader& reader) {
  for (MemTransferInst* copy : all_in<MemTransferInst>(function)) {
    const std::vector<Access> sides = reader.read(*copy);
    if (sides.size() != 2 || sides[0].size.value_or(UINT64_MAX) > kLargestSplitCopy) continue;
    if (!may_conflict(sides[0], sides[1], Pointers::Shifted)) continue;
    IRBuilder<> builder(&*function.getEntryBlock().getFirstInsertionPt());
    AllocaInst* between = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), *sides[0].size));
    between->setAlignment(Align(16));
    auto* load = cast<MemTransferInst>(copy->clone());
    load->insertBefore(copy);
    load->setDest(between);
    load->setDestAlignment(Align(16));
    copy->setSource(between);
    copy->setSourceAlignment(Align(16));
  }
}

// Walks a function in warp order, lists its accesses in that order, and finds where it lacks a step.
class Walk {
 public:
  Walk(Function& function, AccessReader& reader, const CallEffects& effects, Pointers pointers)
      : dominators_(function), loops_(dominators_), reader_(reader), effects_(effects), pointers_(pointers) {
    for (BasicBlock* block : blocks_in_warp_order(function)) visit(*block);
    const SmallVector<Loop*, 4> outer_first = loops_.getLoopsInPreorder();
    for (const Loop* loop : reverse(outer_first)) {
      Instruction* end = loop->getLoopLatch()->getTerminator();
      if (!follows_meeting(*end) && needs_latch_step(*loop)) missing_.insert(end);
    }
  }

  // A step belongs before each of these.
  ArrayRef<Instruction*> missing_steps() const { return missing_.getArrayRef(); }

 private:
  static bool follows_meeting(const Instruction& instruction) {
    return instruction.getPrevNode() != nullptr && is_meeting(instruction.getPrevNode());
  }

  // Every access from `since` on may not yet have been made by all lanes. Any before it has, because a lane
  // here has passed a later step, which did not go on until all lanes were at least as far.
  size_t since_at_start(const BasicBlock& block) const {
    if (block.isEntryBlock()) return 0;
    const BasicBlock* parent = dominators_.getNode(&block)->getIDom()->getBlock();
    size_t since = since_at_end_.at(parent);
    // Other lanes may still be going round a loop that this lane has left.
    for (const Loop* loop = loops_.getLoopFor(parent); loop != nullptr && !loop->contains(&block);
         loop = loop->getParentLoop())
      since = std::min(since, first_access_.at(loop->getHeader()));
    return since;
  }

  bool must_wait_before(const Instruction& instruction, ArrayRef<Access> own, size_t since) const {
    if (follows_meeting(instruction)) return false;
    if (isa<FenceInst>(instruction)) return true;
    // The scheduler takes the deepest lanes to be in the same call, so they must enter it together.
    if (const auto* call = dyn_cast<CallBase>(&instruction); call && effects_.of(*call).may_have_steps())
      return true;
    if (!own.empty() && accesses_.size() - since > kMostPendingAccesses) return true;
    return any_of(own, [&](const Access& access) {
      return any_of(drop_begin(accesses_, since),
                    [&](const Access& other) { return may_conflict(other, access, pointers_); });
    });
  }

  void visit(BasicBlock& block) {
    first_access_[&block] = accesses_.size();
    size_t since = since_at_start(block);
    for (Instruction& instruction : block) {
      const std::vector<Access> own = reader_.read(instruction);
      const bool needs_step = must_wait_before(instruction, own, since);
      if (needs_step) missing_.insert(&instruction);
      if (needs_step || is_meeting(&instruction)) since = accesses_.size();
      if (is_barrier(&instruction)) last_barrier_[&block] = {&instruction, since};
      append_range(accesses_, own);
      since_of_access_.resize(accesses_.size(), since);
    }
    since_at_end_[&block] = since;
    end_access_[&block] = accesses_.size();
  }

  // The last barrier that every pass of the loop goes through, if any, and the first access after it.
  std::pair<const Instruction*, size_t> find_closing_barrier(const Loop& loop) const {
    for (const DomTreeNode* node = dominators_.getNode(loop.getLoopLatch());
         node != nullptr && loop.contains(node->getBlock()); node = node->getIDom()) {
      const auto found = last_barrier_.find(node->getBlock());
      if (found != last_barrier_.end() && loops_.getLoopFor(node->getBlock()) == &loop) return found->second;
    }
    return {nullptr, first_access_.at(loop.getHeader())};
  }

  // A lane that starts the next pass must not overtake one that is still in the tail of this pass.
  bool needs_latch_step(const Loop& loop) const {
    const auto [barrier, tail] = find_closing_barrier(loop);
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& instruction : *block) {
        const bool is_step =
            missing_.contains(&instruction) || (is_meeting(&instruction) && !is_barrier(&instruction));
        if (is_step && (barrier == nullptr || dominators_.dominates(barrier, &instruction))) return true;
      }
    }
    const size_t first = first_access_.at(loop.getHeader());
    const size_t end = end_access_.at(loop.getLoopLatch());
    for (size_t next = first; next < end; ++next) {
      if (since_of_access_[next] > first) continue;
      for (size_t last = tail; last < end; ++last) {
        if (may_conflict_between_passes(accesses_[last], accesses_[next], loop.getHeader(), pointers_))
          return true;
      }
    }
    return false;
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  AccessReader& reader_;
  const CallEffects& effects_;
  Pointers pointers_;
  SetVector<Instruction*> missing_;
  std::vector<Access> accesses_;
  std::vector<size_t> since_of_access_;
  std::map<const BasicBlock*, size_t> first_access_, end_access_, since_at_end_;
  std::map<const BasicBlock*, std::pair<const Instruction*, size_t>> last_barrier_;
};

}  // namespace

std::vector<BasicBlock*> blocks_in_warp_order(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  const auto is_back_edge = [&](const BasicBlock* from, const BasicBlock* to) {
    return dominators.dominates(to, from);
  };
  std::map<const BasicBlock*, size_t> position;
  std::map<const BasicBlock*, size_t> missing;  // How many of its predecessors have not been listed yet.
  for (const BasicBlock& block : function) {
    position.emplace(&block, position.size());
    for (const BasicBlock* next : successors(&block)) missing[next] += is_back_edge(&block, next) ? 0 : 1;
  }
  std::vector<BasicBlock*> order;
  std::map<size_t, BasicBlock*> ready = {{0, &function.getEntryBlock()}};
  for (const Loop* loop = nullptr; !ready.empty();) {
    const auto first =
        find_if(ready, [&](const auto& each) { return loop == nullptr || loop->contains(each.second); });
    if (first == ready.end()) {
      loop = loop->getParentLoop();
      continue;
    }
    BasicBlock* block = order.emplace_back(first->second);
    ready.erase(first);
    loop = loops.getLoopFor(block);
    for (BasicBlock* next : successors(block)) {
      if (!is_back_edge(block, next) && --missing[next] == 0) ready[position[next]] = next;
    }
  }
  return order;
}

void StepPlacer::number(Function& function) {
  for (BasicBlock* block : blocks_in_warp_order(function)) {
    for (Instruction& instruction : *block) {
      if (!is_meeting(&instruction)) continue;
      auto& call = cast<CallBase>(instruction);
      last_order_ += kOrdersPerMeeting;
      call.setArgOperand(call.arg_size() - 1,
                         ConstantInt::get(Type::getInt32Ty(call.getContext()), last_order_));
    }
  }
}

uint32_t StepPlacer::place_further(Function& kernel) {
  if (!effects_.of(kernel).may_have_steps()) return 0;
  AccessReader reader(kernel, true, effects_);
  const auto lacks_steps = [&](Pointers pointers) {
    return !Walk(kernel, reader, effects_, pointers).missing_steps().empty();
  };
  uint32_t traits = 0;
  if (lacks_steps(Pointers::Equal)) traits |= kStepsIfEqual;
  if (lacks_steps(Pointers::Shifted)) traits |= kStepsIfShifted;
  const bool assumed_one_row = reader.allow_rows();
  const Walk widest(kernel, reader, effects_, Pointers::Shifted);
  if (assumed_one_row && !widest.missing_steps().empty()) traits |= kStepsIfRows;
  add_steps(widest.missing_steps(), kFurtherStep);
  number(kernel);
  return traits;
}

void StepPlacer::place(Function& function, bool is_kernel) {
  if (!effects_.of(function).may_have_steps()) return;
  EliminateUnreachableBlocks(function);
  if (has_irreducible_loop(function)) passes_.run(function, "lower-switch,fix-irreducible");
  normalise_loops(function);
  AccessReader reader(function, is_kernel, effects_);
  split_overlapping_copies(function, reader);
  add_polls(function, effects_);
  add_steps(Walk(function, reader, effects_, Pointers::Apart).missing_steps(), kStep);
  number(function);
  // The scheduler tells how deep a lane is by its stack, so these calls must remain calls.
  function.removeFnAttr(Attribute::AlwaysInline);
  function.addFnAttr(Attribute::NoInline);
  function.addFnAttr("disable-tail-calls", "true");
}

}  // namespace kernspect::hip
