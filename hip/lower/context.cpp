#include "hip/lower/context.hpp"

#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <stdexcept>

namespace kernspect::hip {
namespace {

constexpr StringLiteral kSharedMark = "kernspect-shared";
constexpr StringLiteral kDynamicMark = "kernspect-dynamic-shared";
constexpr uint32_t kLeastSharedAlignment = 16;

// The optimiser may load from a context before it knows that it will need the value. It only ever does so at
// an offset that the code really uses, so any large number is true enough.
constexpr uint64_t kReadableBytes = 1 << 16;

constexpr std::pair<StringLiteral, StringLiteral> kBlockIndices[] = {
    {"__kernspect_block_index", "__kernspect_find_block_index"},
    {"__kernspect_block_size", "__kernspect_find_block_size"},
    {"__kernspect_grid_size", "__kernspect_find_grid_size"}};

bool has_mark(const Value* object, StringRef mark) {
  const auto* variable = dyn_cast<GlobalVariable>(object);
  return variable != nullptr && variable->hasAttribute(mark);
}

// Replaces a variable, in each function that uses it, by an address that `find` works out at its start.
void replace_variable(GlobalVariable& variable, function_ref<Value*(IRBuilder<>&)> find) {
  convertUsersOfConstantsToInstructions({&variable});
  std::map<Function*, Value*> addresses;
  for (Use& use : make_early_inc_range(variable.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    Value*& address = addresses[user->getFunction()];
    IRBuilder<> builder(&*user->getFunction()->getEntryBlock().getFirstInsertionPt());
    if (address == nullptr) address = find(builder);
    use.set(address);
  }
  variable.removeDeadConstantUsers();
  if (variable.use_empty()) variable.eraseFromParent();
}

bool mentions_shared(const Constant* constant) {
  if (isa<GlobalValue>(constant)) return is_shared(constant) || is_index(constant);
  return any_of(constant->operands(), [](const Use& part) {
    return isa<Constant>(part.get()) && mentions_shared(cast<Constant>(part.get()));
  });
}

// Clang initialises `int* tiles[] = {a, b}` from a constant, but shared memory has no constant address.
void localise_tables(Module& module) {
  for (GlobalVariable& table : make_early_inc_range(module.globals())) {
    if (!table.hasInitializer() || table.getName().starts_with("llvm.")) continue;
    Constant* content = table.getInitializer();
    if (!mentions_shared(content)) continue;
    if (!table.isConstant())
      throw std::runtime_error("'" + table.getName().str() + "' is initialised with a __shared__ address");
    const Align alignment = table.getAlign().valueOrOne();
    replace_variable(table, [&](IRBuilder<>& builder) {
      AllocaInst* copy = builder.CreateAlloca(content->getType());
      copy->setAlignment(std::max(alignment, copy->getAlign()));
      builder.CreateStore(content, copy);
      return copy;
    });
  }
}

std::set<const Function*> users_of(GlobalVariable& variable) {
  convertUsersOfConstantsToInstructions({&variable});
  std::set<const Function*> functions;
  for (const User* user : variable.users()) {
    if (const auto* instruction = dyn_cast<Instruction>(user)) functions.insert(instruction->getFunction());
  }
  return functions;
}

// Adds a variable to a layout, and returns its offset.
uint32_t append(BuildFacts& layout, const GlobalVariable& variable) {
  const DataLayout& sizes = variable.getDataLayout();
  const Align alignment = variable.getAlign().value_or(sizes.getABITypeAlign(variable.getValueType()));
  const uint64_t offset = alignTo(layout.shared_bytes, alignment);
  const uint64_t size = is_dynamic_shared(&variable) ? 0 : sizes.getTypeAllocSize(variable.getValueType());
  if (offset + size > INT32_MAX)
    throw std::runtime_error("a kernel has more than 2 GiB of __shared__ memory");
  layout.shared_bytes = static_cast<uint32_t>(offset + size);
  layout.shared_alignment = std::max(layout.shared_alignment, static_cast<uint32_t>(alignment.value()));
  return static_cast<uint32_t>(offset);
}

Value* find_shared(IRBuilder<>& builder, uint32_t offset) {
  Value* base = call_runtime(builder, "__kernspect_find_shared", builder.getPtrTy());
  return builder.CreateConstInBoundsGEP1_32(builder.getInt8Ty(), base, offset);
}

void promise_constant_results(Function& function) {
  LLVMContext& context = function.getContext();
  Metadata* bytes = ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(context), kReadableBytes));
  // One of the pointers to a thread's index is aligned to only 4 bytes, and all the others to at least a
  // word.
  const unsigned word =
      function.getName().ends_with("thread_index") ? 4 : function.getDataLayout().getPointerSize();
  Metadata* alignment = ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(context), word));
  for (LoadInst* load : all_in<LoadInst>(function)) {
    load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(context, {}));
    if (!load->getType()->isPointerTy()) continue;
    load->setMetadata(LLVMContext::MD_dereferenceable, MDNode::get(context, bytes));
    load->setMetadata(LLVMContext::MD_align, MDNode::get(context, alignment));
  }
}

}  // namespace

bool is_shared(const Value* object) {
  return has_mark(object, kSharedMark);
}

bool is_dynamic_shared(const Value* object) {
  return has_mark(object, kDynamicMark);
}

bool is_index(const Value* object) {
  const auto is_it = [object](const auto& index) { return object->getName() == index.first; };
  return isa<GlobalVariable>(object) && (object->getName() == kThreadIndex || any_of(kBlockIndices, is_it));
}

void mark_context(Module& module, ArrayRef<std::string> dynamic_shared) {
  for (GlobalVariable& variable : module.globals()) {
    // Clang leaves shared variables undefined, and marks all others as ones that the host may set.
    const bool is_static = variable.hasInitializer() && isa<UndefValue>(variable.getInitializer()) &&
                           !variable.isConstant() && !variable.isExternallyInitialized();
    const bool is_dynamic = is_contained(dynamic_shared, variable.getName());
    if (is_static || is_dynamic) variable.addAttribute(kSharedMark);
    if (is_dynamic) variable.addAttribute(kDynamicMark);
    if (!is_index(&variable)) continue;
    variable.setConstant(true);
    variable.setExternallyInitialized(false);
  }
  removeFromUsedLists(module, [](Constant* used) { return is_shared(used) || is_index(used); });
  localise_tables(module);
}

// A variable that a called function uses must have one offset in all kernels, so those come first. The rest
// are laid out for each kernel alone, and dynamic arrays all start at the end.
std::map<const Function*, BuildFacts> replace_shared(Module& module, ArrayRef<Function*> kernels) {
  const auto is_kernel = [&](const Function* function) { return is_contained(kernels, function); };
  BuildFacts common{.shared_alignment = kLeastSharedAlignment};
  std::vector<GlobalVariable*> own;
  std::vector<GlobalVariable*> dynamic;
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (is_dynamic_shared(&variable)) {
      dynamic.push_back(&variable);
    } else if (is_shared(&variable) && all_of(users_of(variable), is_kernel)) {
      own.push_back(&variable);
    } else if (is_shared(&variable)) {
      const uint32_t offset = append(common, variable);
      replace_variable(variable, [offset](IRBuilder<>& builder) { return find_shared(builder, offset); });
    }
  }
  std::map<const Function*, BuildFacts> layouts;
  for (Function* kernel : kernels) {
    const auto may_reach_them = [](const CallBase* call) { return calls_own_code(call); };
    const auto finds_them = [](const CallBase* call) { return calls(call, "__kernspect_find_shared"); };
    const std::vector<CallBase*> made = all_in<CallBase>(*kernel);
    layouts[kernel] = common;
    if (none_of(made, may_reach_them) && none_of(made, finds_them)) layouts[kernel].shared_bytes = 0;
  }
  for (GlobalVariable* variable : own) {
    replace_variable(*variable, [&](IRBuilder<>& builder) {
      return find_shared(builder, append(layouts[builder.GetInsertBlock()->getParent()], *variable));
    });
  }
  for (auto& [kernel, layout] : layouts) {
    layout.shared_bytes = static_cast<uint32_t>(alignTo(layout.shared_bytes, kLeastSharedAlignment));
    for (const GlobalVariable* variable : dynamic) append(layout, *variable);
  }
  for (GlobalVariable* variable : dynamic) {
    replace_variable(*variable, [](IRBuilder<>& builder) {
      return call_runtime(builder, "__kernspect_find_dynamic_shared", builder.getPtrTy());
    });
  }
  return layouts;
}

void replace_indices(Module& module, StringRef find_thread_index) {
  for (Function* function : defined_functions(module)) {
    for (LoadInst* load : all_in<LoadInst>(*function)) {
      if (is_index(load->getPointerOperand()->stripInBoundsOffsets()))
        load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(module.getContext(), {}));
    }
  }
  const auto replace_index = [&](StringRef name, StringRef find) {
    if (GlobalVariable* index = module.getNamedGlobal(name))
      replace_variable(*index, [find](IRBuilder<>& at) { return call_runtime(at, find, at.getPtrTy()); });
  };
  replace_index(kThreadIndex, find_thread_index);
  for (const auto& [name, find] : kBlockIndices) replace_index(name, find);
}

void redirect_calls(Module& module, StringRef name, StringRef replacement) {
  Function* function = module.getFunction(name);
  if (function == nullptr) return;
  function->replaceAllUsesWith(
      module.getOrInsertFunction(replacement, function->getFunctionType()).getCallee());
  function->eraseFromParent();
}

void inline_library(Module& module, const Module& library, const StockPasses& passes) {
  std::unique_ptr<Module> copy = CloneModule(library);
  for (Function* function : defined_functions(*copy)) {
    function->removeFnAttr(Attribute::NoInline);
    function->addFnAttr(Attribute::AlwaysInline);
    function->setLinkage(GlobalValue::LinkOnceODRLinkage);
    if (function->getName().contains("_find_") || function->getName() == kFurtherStep)
      promise_constant_results(*function);
    for (CallInst* call : all_in<CallInst>(*function)) {
      if (call->getIntrinsicID() != Intrinsic::thread_pointer) continue;
      call->addDereferenceableRetAttr(kReadableBytes);
      call->addRetAttr(Attribute::getWithAlignment(module.getContext(), Align(8)));
    }
  }
  Linker::linkModules(module, std::move(copy));
  passes.run(module, "always-inline,globaldce");
}

}  // namespace kernspect::hip
