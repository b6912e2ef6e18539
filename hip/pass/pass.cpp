// The LLVM pass: describes each kernel from the IR. A function's own arguments follow the calling
// convention, which splits, widens or replaces nearly every struct, so the source types come from its
// debug metadata, and without that the pass refuses. docs/hip.md has its options.
//
// The same plugin also offers two small changes that kernspect-hipcc makes to IR, which rename.hpp and
// register_early.hpp explain.
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Path.h>

#include "hip/pass/ir_types.hpp"
#include "hip/pass/register_early.hpp"
#include "hip/pass/rename.hpp"
#include "hip/survey/survey.hpp"
#include "model/source_kernel.hpp"

namespace kernspect::hip {
namespace {

using namespace llvm;

cl::opt<std::string> sidecar_path("kernspect-out", cl::desc("The sidecar to write"));
cl::opt<std::string> stub_path("kernspect-stub", cl::desc("The registration stub to write"));
cl::opt<std::string> image_path("kernspect-image", cl::desc("The vxbin that the stub embeds"));
cl::opt<bool> is_host("kernspect-host", cl::desc("Only make host code register its kernels early"));
cl::list<std::string> private_symbols("kernspect-private", cl::desc("A symbol for kernspect-rename"));
cl::opt<std::string> private_suffix("kernspect-suffix", cl::desc("What kernspect-rename adds to each"));

// Clang gives the attribute to kernels alone, unless -fno-offload-uniform-block takes it away.
bool is_kernel(const Function& function) {
  return !function.isDeclaration() && (function.getSection() == StringRef(kKernelSection) ||
                                       function.hasFnAttribute("uniform-work-group-size"));
}

// By position, from 1. They have the names and lines, which the function's type lacks.
std::map<unsigned, const DILocalVariable*> find_parameters(const Function& function) {
  std::map<unsigned, const DILocalVariable*> parameters;
  const auto add = [&](const DILocalVariable* variable) {
    if (variable != nullptr && variable->isParameter() && variable->getScope() == function.getSubprogram())
      parameters[variable->getArg()] = variable;
  };
  for (const DINode* node : function.getSubprogram()->getRetainedNodes())
    add(dyn_cast<DILocalVariable>(node));
  for (const Instruction& instruction : instructions(function)) {
    for (const DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange()))
      add(record.getVariable());
    if (const auto* call = dyn_cast<DbgVariableIntrinsic>(&instruction)) add(call->getVariable());
  }
  return parameters;
}

Kernel describe(const Function& function, const IrTypes& types, Diagnostics& problems) {
  const DISubprogram* source = function.getSubprogram();
  if (source == nullptr || source->getUnit()->getEmissionKind() != DICompileUnit::FullDebug)
    throw Error(ErrorCode::InvalidFormat, {},
                "the IR has no source types; compile with -g -fstandalone-debug");
  const DITypeRefArray signature = source->getType()->getTypeArray();
  std::map<unsigned, const DILocalVariable*> variables = find_parameters(function);
  std::vector<Field> parameters;
  std::vector<Place> places;
  for (unsigned position = 1; position < signature.size(); ++position) {
    const DILocalVariable* variable = variables[position];
    parameters.push_back(types.read(signature[position]));
    if (variable != nullptr) parameters.back().name = variable->getName();
    places.push_back(
        {source->getFilename().str(), variable != nullptr ? variable->getLine() : source->getLine()});
  }
  const Target target = riscv_target(function.getParent()->getDataLayout().getPointerSize());
  Kernel kernel =
      describe_source_kernel(function.getName().str(), target, std::move(parameters), Source::Compiler);
  const Diagnostics errors = check_source_kernel(kernel, places);
  append(problems, errors);
  const std::optional<std::string> doubt = errors.empty() ? explain_unknown_offset(kernel) : std::nullopt;
  if (doubt) problems.push_back({Severity::Warning, ErrorCode::ValidationFailed, places.front(), *doubt});
  return kernel;
}

void report(LLVMContext& context, const Diagnostics& problems) {
  for (const Diagnostic& problem : problems) {
    const Place& place = problem.place;
    const std::string text =
        (place.file.empty() ? "" : fmt::format("{}:{}: ", place.file, place.line)) + problem.message;
    context.diagnose(
        DiagnosticInfoInlineAsm(text, problem.severity == Severity::Error ? DS_Error : DS_Warning));
  }
}

Diagnostics describe_module(const Module& module) {
  if (!Triple(module.getTargetTriple()).isRISCV())
    return {{.message = "kernspect's pass describes device code, for riscv32 or riscv64"}};
  const IrTypes types(module);
  Survey survey;
  Diagnostics problems;
  for (const Function& function : module) {
    try {
      if (is_kernel(function)) survey.kernels.push_back(describe(function, types, problems));
    } catch (const Error& error) {
      const std::string name = describe_named_kernel(function.getName().str(), {}).display_name();
      problems.push_back({.message = fmt::format("the parameters of '{}' are unknown: {}", name,
                                                 error.diagnostic().message)});
    }
  }
  if (first_error(problems) != nullptr) return problems;
  const std::string fallback = default_sidecar_path(sys::path::filename(module.getSourceFileName()).str());
  append(problems,
         write_outputs({sidecar_path.empty() ? fallback : sidecar_path, stub_path, image_path}, survey));
  return problems;
}

struct DescribeKernels : PassInfoMixin<DescribeKernels> {
  PreservedAnalyses run(Module& module, ModuleAnalysisManager&) {
    report(module.getContext(), describe_module(module));
    return PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name
};

struct RenamePrivateSymbols : PassInfoMixin<RenamePrivateSymbols> {
  PreservedAnalyses run(Module& module, ModuleAnalysisManager&) {
    remove_file_hashes(module);
    rename_private_symbols(module, private_symbols, private_suffix);
    return PreservedAnalyses::none();
  }
};

struct RegisterEarly : PassInfoMixin<RegisterEarly> {
  PreservedAnalyses run(Module& module, ModuleAnalysisManager&) {
    register_early(module);
    return PreservedAnalyses::none();
  }
};

void register_pass(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback([](ModulePassManager& passes, OptimizationLevel) {
    if (is_host) {
      passes.addPass(RegisterEarly());
    } else {
      passes.addPass(DescribeKernels());
    }
  });
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "kernspect") passes.addPass(DescribeKernels());
        if (name == "kernspect-rename") passes.addPass(RenamePrivateSymbols());
        return name == "kernspect" || name == "kernspect-rename";
      });
}

}  // namespace
}  // namespace kernspect::hip

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's name
extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "kernspect", KERNSPECT_VERSION, kernspect::hip::register_pass};
}
