#include "hip/lower/saved_values.hpp"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "hip/device/protocol.hpp"

namespace kernspect::hip {
namespace {

// The host aligns private memory to this.
constexpr uint64_t kPrivateAlignment = 256;
constexpr uint64_t kMostPrivateBytes = 1 << 20;

// A value is worked out again, rather than saved, if that takes at most this many instructions in all, and
// this many for each thread. The rest are the same for all threads, so they are moved out of the loop.
constexpr size_t kLongestRecipe = 32;
constexpr size_t kMostWorkPerThread = 3;

constexpr StringLiteral kSlotMark = "kernspect.slot";
constexpr StringLiteral kFindPrivate = "__kernspect_lanes_find_private";

// The instructions that work a value out afresh, in order.
class Recipe {
 public:
  static std::optional<Recipe> find(Instruction* value) {
    Recipe recipe;
    return recipe.add(value, 0) && recipe.per_thread_.size() <= kMostWorkPerThread ? std::optional(recipe)
                                                                                   : std::nullopt;
  }

  // Copies them to before `end`, and returns the value.
  Value* follow(Instruction* end) const {
    std::map<const Value*, Instruction*> copies;
    for (const Instruction* step : steps_) {
      Instruction* copy = copies[step] = step->clone();
      copy->insertBefore(end);
      // The value may not have been meant for the path that led here.
      copy->dropPoisonGeneratingAnnotations();
      for (Use& operand : copy->operands()) {
        if (copies.contains(operand.get())) operand.set(copies[operand.get()]);
      }
    }
    return copies[steps_.back()];
  }

 private:
  static bool is_repeatable(const Instruction& instruction) {
    if (isa<LoadInst>(instruction)) return instruction.hasMetadata(LLVMContext::MD_invariant_load);
    if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction))
      return intrinsic->getIntrinsicID() == Intrinsic::thread_pointer;
    const bool is_cheap = !instruction.getType()->isFloatingPointTy() && !instruction.isIntDivRem();
    return calls(&instruction, kFindPrivate) ||
           (is_cheap && isa<BinaryOperator, CastInst, GetElementPtrInst, ICmpInst>(instruction));
  }

  bool add(Instruction* instruction, size_t depth) {
    if (steps_.contains(instruction)) return true;
    if (depth > kLongestRecipe || steps_.size() > kLongestRecipe || !is_repeatable(*instruction))
      return false;
    bool is_per_thread = calls(instruction, kFindPrivate);
    for (Value* operand : instruction->operand_values()) {
      auto* part = dyn_cast<Instruction>(operand);
      if (part != nullptr && !add(part, depth + 1)) return false;
      is_per_thread = is_per_thread || isa<Argument>(operand) || per_thread_.contains(part);
    }
    if (is_per_thread) per_thread_.insert(instruction);
    steps_.insert(instruction);
    return true;
  }

  SetVector<Instruction*> steps_;
  std::set<const Instruction*> per_thread_;
};

// The stops at which `value` has been defined and will still be used.
std::vector<const Stop*> find_crossed_stops(const Instruction& value,
                                            const std::map<const BasicBlock*, const Stop*>& by_resumption) {
  SetVector<const BasicBlock*> live_into;
  const auto add = [&](const BasicBlock* block) {
    if (block != value.getParent()) live_into.insert(block);
  };
  for (const Use& use : value.uses()) {
    const auto* phi = dyn_cast<PHINode>(use.getUser());
    add(phi != nullptr ? phi->getIncomingBlock(use) : cast<Instruction>(use.getUser())->getParent());
  }
  std::vector<const Stop*> crossed;
  for (size_t i = 0; i < live_into.size(); ++i) {
    if (const auto stop = by_resumption.find(live_into[i]); stop != by_resumption.end())
      crossed.push_back(stop->second);
    for (const BasicBlock* before : predecessors(live_into[i])) add(before);
  }
  return crossed;
}

struct LiveValue {
  Instruction* value = nullptr;
  std::vector<const Stop*> stops = {};
  uint64_t size = 0;                  // Of its slot, or 0 if it has a recipe.
  uint64_t offset = 0;                // Within one thread's bytes.
  std::vector<Value*> restored = {};  // One for each stop.
};

// Larger slots come first, so that each is aligned. The result is the size of them all.
uint64_t assign_slots(std::vector<LiveValue>& values) {
  stable_sort(values, [](const LiveValue& a, const LiveValue& b) { return a.size > b.size; });
  uint64_t end = 0;
  for (LiveValue& live : values) live.offset = std::exchange(end, end + live.size);
  return alignTo(end, 8);
}

Value* find_slot(IRBuilder<>& builder, const LiveValue& live, uint64_t saved_bytes) {
  Type* word = word_type(builder);
  Value* first = call_runtime(builder, "__kernspect_lanes_find_saved", builder.getPtrTy(),
                              {ConstantInt::get(word, saved_bytes), ConstantInt::get(word, live.size)});
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), first, live.offset * kInterleavedThreads);
}

// Saves and restores a value through a variable, which the caller then turns back into values.
AllocaInst* route_through_variable(const LiveValue& live, uint64_t saved_bytes) {
  Type* type = live.value->getType();
  const Align alignment(live.size == 4 ? 4 : 8);
  MDNode* slot = MDNode::getDistinct(type->getContext(), {});
  std::vector<Value*> restored = live.restored;
  for (const Stop* stop : live.size != 0 ? live.stops : std::vector<const Stop*>()) {
    IRBuilder<> builder(stop->meeting);
    builder.CreateAlignedStore(live.value, find_slot(builder, live, saved_bytes), alignment)
        ->setMetadata(kSlotMark, slot);
    builder.SetInsertPoint(stop->resumption->getTerminator());
    LoadInst* load = builder.CreateAlignedLoad(type, find_slot(builder, live, saved_bytes), alignment);
    load->setMetadata(kSlotMark, slot);
    restored.push_back(load);
  }
  AllocaInst* variable = DemoteRegToStack(*live.value);
  for (const auto& [stop, value] : zip(live.stops, restored))
    IRBuilder<>(stop->resumption->getTerminator()).CreateStore(value, variable);
  return variable;
}

}  // namespace

uint32_t move_arrays_off_stack(Function& body, bool threads_meet) {
  for (IntrinsicInst* marker : all_in<IntrinsicInst>(body)) {
    if (marker->isLifetimeStartOrEnd()) marker->eraseFromParent();
  }
  std::vector<std::pair<AllocaInst*, uint64_t>> offsets;
  uint64_t size = 0;
  Align alignment;
  for (AllocaInst* array : all_in<AllocaInst>(body)) {
    if (!array->isStaticAlloca()) throw Refusal{"it has an array whose size is not a constant"};
    if (array->getAlign() > kPrivateAlignment)
      throw Refusal{"it has a variable that is aligned too strictly"};
    alignment = std::max(alignment, array->getAlign());
    offsets.emplace_back(array, alignTo(size, array->getAlign()));
    size = offsets.back().second + *array->getAllocationSize(body.getDataLayout());
  }
  size = alignTo(size, alignment);
  if (size > kMostPrivateBytes) throw Refusal{"its threads' arrays are too large"};
  if (offsets.empty()) return 0;
  IRBuilder<> builder(&*body.getEntryBlock().getFirstInsertionPt());
  Value* base = call_runtime(builder, kFindPrivate, builder.getPtrTy(),
                             {ConstantInt::get(word_type(builder), size), builder.getInt1(threads_meet)});
  for (const auto& [array, offset] : offsets)
    array->replaceAllUsesWith(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, offset));
  for (const auto& [array, offset] : offsets) array->eraseFromParent();
  return static_cast<uint32_t>(size);
}

uint32_t save_live_values(Function& body, ArrayRef<Stop> stops) {
  std::map<const BasicBlock*, const Stop*> by_resumption;
  for (const Stop& stop : stops) by_resumption[stop.resumption] = &stop;
  std::vector<LiveValue> values;
  for (Instruction* value : stops.empty() ? std::vector<Instruction*>() : all_in(body)) {
    LiveValue live{value, find_crossed_stops(*value, by_resumption)};
    if (!live.stops.empty()) values.push_back(std::move(live));
  }
  // Recipes are followed first, while the instructions that they copy still have their own operands.
  for (LiveValue& live : values) {
    if (const std::optional<Recipe> recipe = Recipe::find(live.value)) {
      for (const Stop* stop : live.stops)
        live.restored.push_back(recipe->follow(stop->resumption->getTerminator()));
    } else {
      const uint64_t size = body.getDataLayout().getTypeStoreSize(live.value->getType());
      live.size = size <= 4 ? 4 : alignTo(size, 8);
    }
  }
  const uint64_t saved_bytes = assign_slots(values);
  std::vector<AllocaInst*> variables;
  for (const LiveValue& live : values) variables.push_back(route_through_variable(live, saved_bytes));
  DominatorTree dominators(body);
  PromoteMemToReg(variables, dominators);
  return static_cast<uint32_t>(saved_bytes);
}

void drop_unchanged_saves(Function& segment) {
  // A phi that has lost its other predecessors, or that only carries a value round a loop, is that value.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (PHINode* phi : all_in<PHINode>(segment)) {
      Value* only = phi->hasConstantValue();
      if (only != nullptr) replace(phi, only);
      has_changed = has_changed || only != nullptr;
    }
  }
  for (StoreInst* save : all_in<StoreInst>(segment)) {
    const auto* restored = dyn_cast<LoadInst>(save->getValueOperand());
    const MDNode* slot = save->getMetadata(kSlotMark);
    if (slot != nullptr && restored != nullptr && restored->getMetadata(kSlotMark) == slot)
      save->eraseFromParent();
  }
}

}  // namespace kernspect::hip
