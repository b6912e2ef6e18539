#include "hip/lower/prepare.hpp"

#include "hip/lower/atomics.hpp"
#include "hip/lower/context.hpp"

namespace kernspect::hip {
namespace {

constexpr StringLiteral kEntryPrefix = "__kernspect_entry_";
constexpr StringLiteral kTidying = "sroa<preserve-cfg>,early-cse<memssa>,instsimplify";

// LLVM's measure is about five to an instruction. Steps are placed far better in code that has been inlined.
constexpr StringLiteral kInliningThreshold = "25000";

// The lanes build is a second object, which names the variables and function addresses of the first.
void share_symbols(Module& module) {
  for (GlobalObject& object : module.global_objects()) {
    const auto* function = dyn_cast<Function>(&object);
    if (object.isDeclarationForLinker() || object.getName().starts_with("llvm.")) continue;
    if (function != nullptr && !function->hasAddressTaken()) continue;
    if (!object.isDiscardableIfUnused()) continue;
    if (!object.hasName()) object.setName("unnamed");
    object.setComdat(nullptr);
    object.setLinkage(GlobalValue::ExternalLinkage);
    object.setVisibility(GlobalValue::HiddenVisibility);
  }
}

}  // namespace

std::vector<KernelCode> find_kernels(Module& module) {
  std::vector<KernelCode> kernels;
  for (Function* entry : defined_functions(module)) {
    StringRef name = entry->getName();
    if (name.consume_front(kEntryPrefix)) kernels.push_back({name.str(), entry, module.getFunction(name)});
  }
  return kernels;
}

void tidy(Function& function, const StockPasses& passes) {
  passes.run(function, kTidying);
}

void prepare(Module& module, ArrayRef<std::string> dynamic_shared, const StockPasses& passes) {
  recognise_atomics(module);
  mark_context(module, dynamic_shared);
  // The module is the whole program, so a function that has been inlined everywhere can go.
  for (Function* function : defined_functions(module)) {
    function->addFnAttr("function-inline-threshold", kInliningThreshold);
    function->setComdat(nullptr);
    function->setLinkage(GlobalValue::InternalLinkage);
  }
  // A kernel must remain a function of its own, since its debug information describes its parameters.
  for (const KernelCode& code : find_kernels(module)) {
    code.entry->setLinkage(GlobalValue::ExternalLinkage);
    code.kernel->setLinkage(GlobalValue::ExternalLinkage);
    code.kernel->removeFnAttr(Attribute::AlwaysInline);
    code.kernel->addFnAttr(Attribute::NoInline);
  }
  passes.run(module, ("function(lower-expect," + kTidying +
                      "),always-inline,cgscc(devirt<4>(inline,function(" + kTidying + "))),globaldce")
                         .str());
  for (Function* function : defined_functions(module)) function->removeFnAttr("function-inline-threshold");
  share_symbols(module);
}

}  // namespace kernspect::hip
