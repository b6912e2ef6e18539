#include "hip/lower/ir.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Passes/PassBuilder.h>

namespace kernspect::hip {
namespace {

// Our passes change the IR between runs, so each run starts with no analysis cached.
struct Analyses {
  explicit Analyses(PassBuilder& builder) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graphs);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  }

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graphs;
  ModuleAnalysisManager modules;
};

std::vector<Type*> types_of(ArrayRef<Value*> values) {
  std::vector<Type*> types;
  for (const Value* value : values) types.push_back(value->getType());
  return types;
}

}  // namespace

void StockPasses::run(Module& module, StringRef pipeline) const {
  Analyses analyses(builder_);
  ModulePassManager passes;
  cantFail(builder_.parsePassPipeline(passes, pipeline));
  passes.run(module, analyses.modules);
}

void StockPasses::run(Function& function, StringRef pipeline) const {
  Analyses analyses(builder_);
  FunctionPassManager passes;
  cantFail(builder_.parsePassPipeline(passes, pipeline));
  passes.run(function, analyses.functions);
}

std::vector<Function*> defined_functions(Module& module) {
  std::vector<Function*> found;
  for (Function& function : module) {
    if (!function.isDeclaration()) found.push_back(&function);
  }
  return found;
}

Function* callee_of(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  return call != nullptr ? dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases())
                         : nullptr;
}

bool calls(const Value* value, StringRef name) {
  const Function* callee = callee_of(value);
  return callee != nullptr && callee->getName() == name;
}

bool is_barrier(const Value* value) {
  return calls(value, kBarrier) || calls(value, kCount) || calls(value, kGridBarrier);
}

bool is_meeting(const Value* value) {
  return is_barrier(value) || calls(value, kStep) || calls(value, kFurtherStep) || calls(value, kPoll) ||
         calls(value, kExchange);
}

bool calls_own_code(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  if (call == nullptr || call->isInlineAsm()) return false;
  const Function* callee = callee_of(call);
  return callee == nullptr || !callee->isDeclaration();
}

bool is_called_through_pointers(const Function& function) {
  return function.hasAddressTaken(nullptr, false, true, true, false, true);
}

CallInst* call_runtime(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  Module& module = *builder.GetInsertBlock()->getModule();
  FunctionType* type = FunctionType::get(result, types_of(arguments), false);
  CallInst* call = builder.CreateCall(module.getOrInsertFunction(name, type), arguments);
  call->setDoesNotThrow();
  for (unsigned i = 0; i < arguments.size(); ++i) {
    if (arguments[i]->getType()->isIntegerTy(1)) call->addParamAttr(i, Attribute::ZExt);
    if (arguments[i]->getType()->isIntegerTy(32)) call->addParamAttr(i, Attribute::SExt);
  }
  return call;
}

CallInst* call_assembly(IRBuilder<>& builder, Type* result, StringRef text, StringRef constraints,
                        ArrayRef<Value*> arguments) {
  FunctionType* type = FunctionType::get(result, types_of(arguments), false);
  CallInst* call = builder.CreateCall(InlineAsm::get(type, text, constraints, true), arguments);
  call->setConvergent();
  call->setDoesNotThrow();
  return call;
}

void inherit_target(Function& function, const Function& from) {
  for (const Attribute& attribute : from.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute()) function.addFnAttr(attribute);
  }
  function.setDoesNotThrow();
  function.setDSOLocal(true);
}

IntegerType* word_type(const IRBuilder<>& builder) {
  return builder.GetInsertBlock()->getDataLayout().getIntPtrType(builder.getContext());
}

void replace(Instruction* old, Value* replacement) {
  old->replaceAllUsesWith(replacement);
  old->eraseFromParent();
}

std::string source_name(const Function& function) {
  return demangle(function.getName().str());
}

}  // namespace kernspect::hip
