// Makes a kernel's threads the lanes of Vortex's warps. Each kernel goes through these stages, and one that
// fails any of them keeps only its one-lane build:
//
//   1. Everything that it calls is inlined into one function, the body, which runs one thread.
//   2. It gets its steps, and is optimised.
//   3. It is cut into segments at its steps and barriers. Each gets a loop over the block's threads.
//   4. Whatever the back end would turn into a branch is replaced.
//   5. Its own branches are bracketed with split, join and pred.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "hip/lower/atomics.hpp"
#include "hip/lower/brackets.hpp"
#include "hip/lower/branchless.hpp"
#include "hip/lower/builds.hpp"
#include "hip/lower/context.hpp"
#include "hip/lower/facts.hpp"
#include "hip/lower/lanes_object.hpp"
#include "hip/lower/prepare.hpp"
#include "hip/lower/segments.hpp"
#include "hip/lower/steps.hpp"
#include "kernspect/device_calls.h"

namespace kernspect::hip {
namespace {

constexpr unsigned kLargestBody = 50'000;

// Threads are independent within a segment, so its loop is optimised like any other. Nothing here copies
// blocks.
constexpr StringLiteral kSegmentPasses =
    "function(sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(licm<allowspeculation>),gvn,instcombine<no-verify-fixpoint>,adce,simplifycfg)";

// A function that did not go through these passes may branch as it likes, so every call goes through
// __kernspect_on_each_lane. As a macro of the assembler, this also catches the calls that the back end adds.
constexpr StringLiteral kCallMacro = R"(
.macro call target
  lla t1, \target
99:
  auipc ra, %pcrel_hi(__kernspect_on_each_lane)
  jalr ra, %pcrel_lo(99b)(ra)
.endm
)";

struct LanesKernel {
  std::string name;
  Function* body = nullptr;
  std::vector<Function*> segments = {};
  BuildFacts facts = {};
  std::string refusal = {};
};

void inline_everything(Function& body, const StockPasses& passes) {
  // Each call comes with the functions that were inlined to reach it.
  std::vector<std::pair<CallBase*, std::vector<const Function*>>> left;
  for (CallBase* call : all_in<CallBase>(body)) left.push_back({call, {}});
  for (unsigned size = 0; !left.empty();) {
    auto [call, path] = std::move(left.back());
    left.pop_back();
    if (!calls_own_code(call)) continue;
    Function* callee = callee_of(call);
    if (callee == nullptr) throw Refusal{"it calls a virtual function, or one through a pointer"};
    if (is_contained(path, callee)) throw Refusal{"'" + source_name(*callee) + "' is recursive"};
    size += callee->getInstructionCount();
    if (size > kLargestBody) throw Refusal{"it is too large once its calls are inlined"};
    call->setCalledOperand(callee);
    InlineFunctionInfo inlined;
    if (call->getFunctionType() != callee->getFunctionType() || callee->isVarArg() ||
        !InlineFunction(*call, inlined).isSuccess())
      throw Refusal{"'" + source_name(*callee) + "' cannot be inlined"};
    path.push_back(callee);
    for (CallBase* inner : inlined.InlinedCallSites) left.emplace_back(inner, path);
  }
  tidy(body, passes);
}

// The body takes the thread's number and, until the steps are placed, the block of arguments.
Function* start_body(Function& entry) {
  IRBuilder<> builder(entry.getContext());
  FunctionType* type =
      FunctionType::get(builder.getVoidTy(), {builder.getInt32Ty(), builder.getPtrTy()}, false);
  Function* body = Function::Create(type, GlobalValue::ExternalLinkage, "body", entry.getParent());
  body->addFnAttr("target-features",
                  (entry.getFnAttribute("target-features").getValueAsString() + ",+zicond").str());
  body->addFnAttr(entry.getFnAttribute("target-cpu"));
  body->addFnAttr("disable-tail-calls", "true");
  body->addFnAttr("no-jump-tables", "true");
  body->setDoesNotThrow();
  builder.SetInsertPoint(BasicBlock::Create(entry.getContext(), "", body));
  builder.CreateCall(&entry, {body->getArg(1)});
  builder.CreateRetVoid();
  return body;
}

void find_arguments(Function& body) {
  Argument* arguments = body.getArg(1);
  for (LoadInst* load : all_in<LoadInst>(body)) {
    if (getUnderlyingObject(load->getPointerOperand(), 0) == arguments)
      load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(body.getContext(), {}));
  }
  IRBuilder<> builder(&*body.getEntryBlock().getFirstInsertionPt());
  arguments->replaceAllUsesWith(
      call_runtime(builder, "__kernspect_lanes_find_arguments", builder.getPtrTy()));
}

// Whether a thread can get there without starting another pass of a loop, other than to leave it.
bool leads_to(const BasicBlock* from, const BasicBlock* to, const LoopInfo& loops) {
  SetVector<const BasicBlock*> reached;
  reached.insert(from);
  for (size_t i = 0; i < reached.size() && !reached.contains(to); ++i) {
    SmallVector<BasicBlock*> exits;
    for (const BasicBlock* next : successors(reached[i])) {
      if (loops.isLoopHeader(next) && loops.getLoopFor(next)->contains(reached[i])) {
        loops.getLoopFor(next)->getExitBlocks(exits);
      } else {
        reached.insert(next);
      }
    }
    reached.insert(exits.begin(), exits.end());
  }
  return reached.contains(to);
}

// An operation with a mask may pair with one in another branch, and only fibers can wait for that.
void refuse_pairs_across_branches(Function& body) {
  const LoopInfo loops{DominatorTree(body)};
  const BasicBlock* last = nullptr;
  for (BasicBlock* block : blocks_in_warp_order(body)) {
    for (const Instruction& instruction : *block) {
      if (!calls(&instruction, kExchange)) continue;
      const auto* mask = dyn_cast<ConstantInt>(instruction.getOperand(1));
      if (mask != nullptr && mask->getZExtValue() == kernspect_detail::kLanesThatArrive) continue;
      if (last != nullptr && !leads_to(last, block, loops))
        throw Refusal{"its `_sync` functions may wait for each other across the sides of a branch"};
      last = block;
    }
  }
}

void refuse_calls(Function& body) {
  constexpr std::pair<StringLiteral, StringLiteral> kRefused[] = {
      {kPoll, "it has a loop that waits on memory"},
      {kGridBarrier, "it has a grid barrier"},
      {"__kernspect_print", "it calls printf"},
      {"__kernspect_allocate", "it uses the heap"},
      {"__kernspect_release", "it uses the heap"}};
  for (const CallBase* call : all_in<CallBase>(body)) {
    for (const auto& [name, reason] : kRefused) {
      if (calls(call, name)) throw Refusal{reason.str()};
    }
  }
}

// The one-lane object has the variables and the functions. Constants stay visible to the optimiser.
void keep_only_bodies(Module& module, ArrayRef<Function*> bodies) {
  removeFromUsedLists(module, [](Constant*) { return true; });
  for (GlobalAlias& alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (Function* function : defined_functions(module)) {
    if (is_contained(bodies, function)) continue;
    function->deleteBody();
    function->setComdat(nullptr);
  }
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (variable.getName().starts_with("llvm.")) {
      variable.eraseFromParent();
    } else if (variable.hasInitializer()) {
      variable.setComdat(nullptr);
      variable.setLinkage(GlobalValue::AvailableExternallyLinkage);
    }
  }
}

class LanesBuilder {
 public:
  LanesBuilder(Module& module, const Module& library, const StockPasses& passes)
      : module_(module), library_(library), passes_(passes) {}

  std::vector<LanesOutcome> build() {
    StripDebugInfo(module_);
    for (const KernelCode& code : find_kernels(module_))
      kernels_.push_back({code.name, start_body(*code.entry)});
    for_each_kernel([&](LanesKernel& kernel) { inline_everything(*kernel.body, passes_); });
    keep_only_bodies(module_, bodies());
    place_steps();
    replace_context();
    passes_.run(module_, "default<O2>");
    for_each_kernel([&](LanesKernel& kernel) { cut(kernel); });
    inline_segments();
    for_each_kernel([&](LanesKernel& kernel) { finish(kernel); });
    passes_.run(module_, "elim-avail-extern,globaldce");
    module_.setModuleInlineAsm(kCallMacro);

    std::vector<LanesOutcome> outcomes;
    for (const LanesKernel& kernel : kernels_) outcomes.push_back({kernel.name, kernel.refusal});
    return outcomes;
  }

 private:
  void for_each_kernel(function_ref<void(LanesKernel&)> stage) {
    for (LanesKernel& kernel : kernels_) {
      try {
        if (kernel.refusal.empty()) stage(kernel);
      } catch (Refusal& refusal) {
        kernel.refusal = std::move(refusal.reason);
        if (kernel.body != nullptr) std::exchange(kernel.body, nullptr)->eraseFromParent();
        for (Function* segment : std::exchange(kernel.segments, {})) segment->eraseFromParent();
      }
    }
  }

  std::vector<Function*> bodies() {
    std::vector<Function*> found;
    for_each_kernel([&](LanesKernel& kernel) { found.push_back(kernel.body); });
    return found;
  }

  void place_steps() {
    StepPlacer steps(module_, passes_);
    for_each_kernel([&](LanesKernel& kernel) {
      steps.place(*kernel.body, true);
      refuse_pairs_across_branches(*kernel.body);
      mark_shared_atomics(*kernel.body);
      kernel.facts.traits = find_traits(*kernel.body);
    });
  }

  void replace_context() {
    const std::map<const Function*, BuildFacts> layouts = replace_shared(module_, bodies());
    for_each_kernel([&](LanesKernel& kernel) {
      kernel.facts.shared_bytes = layouts.at(kernel.body).shared_bytes;
      kernel.facts.shared_alignment = layouts.at(kernel.body).shared_alignment;
      find_arguments(*kernel.body);
    });
    replace_indices(module_, "__kernspect_lanes_find_thread_index");
    redirect_calls(module_, kExchange, "__kernspect_lanes_warp");
    redirect_calls(module_, kCount, "__kernspect_lanes_count");
    inline_library(module_, library_, passes_);
    for_each_kernel([](LanesKernel& kernel) {
      use_thread_argument(*kernel.body);
      // Each meeting becomes one segment, so the optimiser must neither copy nor merge them.
      for (CallBase* call : all_in<CallBase>(*kernel.body)) {
        if (!is_meeting(call)) continue;
        call->setCannotDuplicate();
        call->setCannotMerge();
      }
    });
  }

  void cut(LanesKernel& kernel) {
    refuse_calls(*kernel.body);
    // The optimiser may have found that these were in code that never runs.
    kernel.facts.traits &= ~(kThreadsMeet | kWaitsForOthers | kUsesHeap);
    kernel.segments = cut_into_segments(*kernel.body, kernel.facts);
    std::exchange(kernel.body, nullptr)->eraseFromParent();
  }

  // Each segment's code for one thread goes into the library's loop over the threads.
  void inline_segments() {
    for (Function& function : module_) {
      if (!function.isIntrinsic()) function.removeFnAttr(Attribute::NoReturn);
    }
    inline_library(module_, library_, passes_);
    for_each_kernel([&](LanesKernel& kernel) {
      for (size_t i = 0; i < kernel.segments.size(); ++i) {
        use_thread_argument(*kernel.segments[i]);
        const size_t number = static_cast<size_t>(&kernel - kernels_.data());
        kernel.segments[i] = add_thread_loop(*kernel.segments[i], i, kernel.segments.size());
        kernel.segments[i]->setName(kSegmentPrefix + std::to_string(number) + "." + std::to_string(i));
      }
    });
    inline_library(module_, library_, passes_);
    passes_.run(module_, ("always-inline,globaldce," + kSegmentPasses).str());
  }

  void finish(LanesKernel& kernel) {
    remove_hidden_branches(kernel.segments, passes_);
    for (Function* segment : kernel.segments) bracket_branches(*segment, passes_);
    const std::vector<Constant*> code(kernel.segments.begin(), kernel.segments.end());
    write_facts(module_, kLanesPrefix + kernel.name, kernel.facts, code)->setSection(".lanes." + kernel.name);
  }

  Module& module_;
  const Module& library_;
  const StockPasses& passes_;
  std::vector<LanesKernel> kernels_;
};

}  // namespace

std::vector<LanesOutcome> build_for_lanes(Module& module, const Module& library, const StockPasses& passes) {
  return LanesBuilder(module, library, passes).build();
}

}  // namespace kernspect::hip
