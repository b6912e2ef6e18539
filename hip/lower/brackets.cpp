#include "hip/lower/brackets.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "hip/lower/divergence.hpp"
#include "hip/lower/lanes_object.hpp"

namespace kernspect::hip {
namespace {

// The structuriser's time grows faster than the number of blocks.
constexpr size_t kMostBlocks = 2000;

[[noreturn]] void refuse_shape() {
  throw Refusal{"its branches could not be nested, as happens with a loop that has no exit"};
}

void structurise(Function& function, const StockPasses& passes) {
  passes.run(function, "lower-switch");
  if (function.size() > kMostBlocks) throw Refusal{"it has too many branches"};
  for (UnreachableInst* end : all_in<UnreachableInst>(function))
    replace(end, IRBuilder<>(end).CreateRetVoid());
  passes.run(function, "mergereturn");
  // The structuriser leaves the outermost region alone, so everything must lie within a smaller one.
  BasicBlock& entry = function.getEntryBlock();
  entry.splitBasicBlock(entry.begin());
  for (ReturnInst* end : all_in<ReturnInst>(function)) end->getParent()->splitBasicBlock(end);
  passes.run(function, "fix-irreducible,unify-loop-exits,structurizecfg,instsimplify");
}

// Whether the code that a fork skips can only be entered through it, and only be left at its meeting.
bool is_nested(const Fork& fork, const DominatorTree& dominators) {
  const BasicBlock* start = fork.branch->getParent();
  SetVector<const BasicBlock*> inside(succ_begin(start), succ_end(start));
  if (!inside.remove(fork.meeting)) return false;
  for (size_t i = 0; i < inside.size(); ++i) {
    if (!dominators.properlyDominates(start, inside[i])) return false;
    for (const BasicBlock* next : successors(inside[i])) {
      if (next != fork.meeting) inside.insert(next);
    }
  }
  return true;
}

// Inner forks come before those around them. This trusts nothing that the structuriser promises.
std::vector<Fork> find_forks(Function& function, const DominatorTree& dominators, const LoopInfo& loops) {
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->getLoopLatch() == nullptr || loop->getExitingBlock() != loop->getLoopLatch()) refuse_shape();
  }
  const PostDominatorTree after(function);
  std::vector<Fork> forks;
  for (BasicBlock* block : post_order(&function)) {
    if (block->getTerminator()->getNumSuccessors() < 2) continue;
    Fork fork{dyn_cast<BranchInst>(block->getTerminator())};
    if (fork.branch == nullptr) refuse_shape();
    Loop* loop = loops.getLoopFor(block);
    if (loop != nullptr && loop->getLoopLatch() == block) {
      fork.loop = loop;
    } else {
      fork.meeting = after.getNode(block)->getIDom()->getBlock();
      if (fork.meeting == nullptr || !is_nested(fork, dominators)) refuse_shape();
    }
    forks.push_back(fork);
  }
  return forks;
}

// An undefined value is whatever each lane happens to have in a register, so it is not uniform.
void define_uniform_values(Function& function, const std::set<const Value*>& divergent) {
  for (Instruction& instruction : instructions(function)) {
    if (divergent.contains(&instruction) && !isa<BranchInst>(instruction)) continue;
    for (Use& operand : instruction.operands()) {
      if (isa<UndefValue>(operand.get())) operand.set(Constant::getNullValue(operand->getType()));
    }
  }
}

// The condition goes through the assembly, so that the branch cannot be moved before it or use another value.
void bracket_skip(const Fork& fork, DominatorTree& dominators) {
  IRBuilder<> builder(fork.branch);
  Type* word = word_type(builder);
  Value* split = call_assembly(builder, StructType::get(word, word), ".insn r 0x0B, 2, 0, $0, $1, x0",
                               "=r,=r,1,~{memory}", builder.CreateZExt(fork.branch->getCondition(), word));
  Value* depth = builder.CreateExtractValue(split, 0);
  fork.branch->setCondition(builder.CreateIsNotNull(builder.CreateExtractValue(split, 1)));

  SmallSetVector<BasicBlock*, 4> arrivals;
  for (BasicBlock* from : predecessors(fork.meeting)) {
    if (dominators.dominates(fork.branch->getParent(), from)) arrivals.insert(from);
  }
  BasicBlock* join = SplitBlockPredecessors(fork.meeting, arrivals.getArrayRef(), ".join", &dominators);
  builder.SetInsertPoint(join->getTerminator());
  call_assembly(builder, builder.getVoidTy(), ".insn r 0x0B, 3, 0, x0, $0, x0", "r,~{memory}", depth);
}

void bracket_loop(const Fork& fork) {
  IRBuilder<> builder(fork.loop->getLoopPreheader()->getTerminator());
  Type* word = word_type(builder);
  Value* mask = call_assembly(builder, word, "csrr $0, 0xCC4", "=r,~{memory}");
  builder.SetInsertPoint(fork.branch);
  // A destination other than x0 negates the predicate. The instruction writes to no register.
  const bool stays_if_true = fork.branch->getSuccessor(0) == fork.loop->getHeader();
  const char* text = stays_if_true ? ".insn r 0x0B, 5, 0, x0, $0, $2" : ".insn r 0x0B, 5, 0, x1, $0, $2";
  Value* condition = builder.CreateZExt(fork.branch->getCondition(), word);
  fork.branch->setCondition(
      builder.CreateIsNotNull(call_assembly(builder, word, text, "=r,0,r,~{memory}", {condition, mask})));
}

void mark_uniform(BranchInst& branch) {
  IRBuilder<> builder(&branch);
  const char* size = word_type(builder)->getBitWidth() == 64 ? ".quad" : ".word";
  call_assembly(
      builder, builder.getVoidTy(),
      (Twine("98: .pushsection ") + kUniformBranchesSection + "; " + size + " 98b; .popsection").str(), "");
}

}  // namespace

void bracket_branches(Function& function, const StockPasses& passes) {
  structurise(function, passes);
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->getLoopPreheader() == nullptr)
      InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false);
  }
  const std::vector<Fork> forks = find_forks(function, dominators, loops);
  const std::set<const Value*> divergent = find_divergent_values(function, forks);
  define_uniform_values(function, divergent);
  for (const Fork& fork : forks) {
    if (!divergent.contains(fork.branch)) {
      mark_uniform(*fork.branch);
    } else if (fork.loop != nullptr) {
      bracket_loop(fork);
    }
  }
  for (const Fork& fork : forks) {
    if (divergent.contains(fork.branch) && fork.loop == nullptr) bracket_skip(fork, dominators);
  }
}

}  // namespace kernspect::hip
