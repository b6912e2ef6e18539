#include "hip/lower/segments.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "hip/lower/saved_values.hpp"

namespace kernspect::hip {
namespace {

// Code after a branch with a step in it belongs to two segments, so the sum can be larger than the body.
constexpr size_t kMostInstructions = 100'000;

uint64_t order_of(const CallBase* meeting) {
  const auto* order = dyn_cast<ConstantInt>(meeting->getArgOperand(0));
  if (order == nullptr) throw Refusal{"the optimiser has merged two of its steps"};
  return order->getZExtValue();
}

// Each meeting ends its block, and is followed by an empty block at which the thread resumes.
std::vector<Stop> isolate_meetings(Function& body) {
  std::vector<CallBase*> meetings = all_in<CallBase>(body);
  erase_if(meetings, [](const CallBase* call) { return !is_meeting(call); });
  if (meetings.size() >= kAfterBarrier) throw Refusal{"it has too many barriers and steps"};
  std::map<uint64_t, CallBase*> by_order;
  for (CallBase* meeting : meetings) {
    if (!by_order.emplace(order_of(meeting), meeting).second)
      throw Refusal{"the optimiser has copied one of its steps"};
  }
  std::vector<Stop> stops;
  for (const auto& [order, meeting] : by_order) {
    BasicBlock* resumption = meeting->getParent()->splitBasicBlock(meeting->getNextNode());
    resumption->splitBasicBlock(resumption->begin());
    stops.push_back({meeting, resumption});
  }
  return stops;
}

// A call that never returns ends the launch. Letting it seem to return leaves the loop over the threads with
// one exit.
void make_failures_return(Function& body) {
  for (CallInst* call : all_in<CallInst>(body)) {
    if (!call->doesNotReturn()) continue;
    IRBuilder<> builder(call);
    call_runtime(builder, "__kernspect_lanes_name_thread", builder.getVoidTy());
    if (isa<IntrinsicInst>(call)) {
      replace(call, call_runtime(builder, "__kernspect_trap", builder.getVoidTy()));
    } else {
      call->removeFnAttr(Attribute::NoReturn);
    }
  }
}

class SegmentCopier {
 public:
  SegmentCopier(Function& body, ArrayRef<Stop> stops) : body_(body) {
    for (const auto& [index, stop] : enumerate(stops)) {
      const auto segment = static_cast<uint32_t>(index + 1);
      states_[stop.meeting->getParent()] = is_barrier(stop.meeting) ? segment | kAfterBarrier : segment;
      BasicBlock* block = stop.meeting->getParent();
      stop.meeting->eraseFromParent();
      block->getTerminator()->eraseFromParent();
      IRBuilder<>(block).CreateRetVoid();
    }
  }

  // The blocks that a thread can reach from `start` before it stops again.
  std::vector<BasicBlock*> reach(BasicBlock* start) {
    SetVector<BasicBlock*> reached;
    reached.insert(start);
    for (size_t i = 0; i < reached.size(); ++i) {
      size_ += reached[i]->size();
      reached.insert(succ_begin(reached[i]), succ_end(reached[i]));
    }
    if (size_ > kMostInstructions) throw Refusal{"its segments between barriers and steps are too large"};
    return {reached.begin(), reached.end()};
  }

  Function* copy(ArrayRef<BasicBlock*> blocks) const {
    Type* state = Type::getInt32Ty(body_.getContext());
    Function* segment = Function::Create(FunctionType::get(state, {state}, false),
                                         GlobalValue::ExternalLinkage, "segment", body_.getParent());
    inherit_target(*segment, body_);
    ValueToValueMapTy copies;
    copies[body_.getArg(0)] = segment->getArg(0);
    SmallVector<BasicBlock*> added;
    for (BasicBlock* block : blocks) {
      BasicBlock* twin = added.emplace_back(CloneBasicBlock(block, copies, "", segment));
      copies[block] = twin;
      if (!succ_empty(block)) continue;
      twin->getTerminator()->eraseFromParent();
      const auto stop = states_.find(block);
      IRBuilder<>(twin).CreateRet(ConstantInt::get(state, stop != states_.end() ? stop->second : kEnded));
    }
    for (PHINode* phi : all_in<PHINode>(*segment))
      phi->removeIncomingValueIf([&](unsigned i) { return copies.count(phi->getIncomingBlock(i)) == 0; },
                                 false);
    remapInstructionsInBlocks(added, copies);
    drop_unchanged_saves(*segment);
    return segment;
  }

 private:
  Function& body_;
  std::map<const BasicBlock*, uint32_t> states_;  // What a thread returns at the end of each of these blocks.
  size_t size_ = 0;
};

}  // namespace

std::vector<Function*> cut_into_segments(Function& body, BuildFacts& facts) {
  removeUnreachableBlocks(body);
  make_failures_return(body);
  const std::vector<Stop> stops = isolate_meetings(body);
  if (!stops.empty()) facts.traits |= kThreadsMeet;
  facts.segment_count = static_cast<uint32_t>(stops.size() + 1);
  facts.private_bytes = move_arrays_off_stack(body, !stops.empty());
  facts.saved_bytes = save_live_values(body, stops);

  SegmentCopier copier(body, stops);
  std::vector<std::vector<BasicBlock*>> parts = {copier.reach(&body.getEntryBlock())};
  for (const Stop& stop : stops) parts.push_back(copier.reach(stop.resumption));
  std::vector<Function*> segments;
  for (const std::vector<BasicBlock*>& blocks : parts) segments.push_back(copier.copy(blocks));
  return segments;
}

void use_thread_argument(Function& function) {
  for (CallBase* call : all_in<CallBase>(function)) {
    if (calls(call, kThreadNumber)) replace(call, function.getArg(0));
  }
}

Function* add_thread_loop(Function& segment, size_t index, size_t count) {
  IRBuilder<> builder(segment.getContext());
  Function* loop = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                    GlobalValue::ExternalLinkage, "", segment.getParent());
  inherit_target(*loop, segment);
  segment.setLinkage(GlobalValue::InternalLinkage);
  segment.addFnAttr(Attribute::AlwaysInline);
  const char* kind = index != 0 ? "later" : count == 1 ? "only" : "first";
  builder.SetInsertPoint(BasicBlock::Create(segment.getContext(), "", loop));
  call_runtime(builder, std::string("__kernspect_lanes_run_") + kind + "_segment", builder.getVoidTy(),
               {&segment});
  builder.CreateRetVoid();
  return loop;
}

}  // namespace kernspect::hip
