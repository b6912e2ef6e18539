// The plugin for LLVM's `opt` that lowers HIP's device code for Vortex. docs/vortex.md explains the two
// builds.
//
// The pass `kernspect-lower` takes Clang's unoptimised bitcode and leaves the one-lane build. With
// -kernspect-lanes=FILE it also writes the lanes build there, and beside it, as FILE.txt, a line for each
// kernel: its symbol, a tab, and the reason if it has no such build.
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <llvm/IR/DiagnosticInfo.h>
#include <stdexcept>

#include "hip/lower/builds.hpp"
#include "hip/lower/prepare.hpp"

namespace kernspect::hip {
namespace {

cl::opt<std::string> library_path("kernspect-library", cl::desc("The bitcode of the code to inline"));
cl::opt<std::string> lanes_path("kernspect-lanes", cl::desc("The bitcode to write the lanes build to"));
cl::list<std::string> dynamic_shared("kernspect-dynamic-shared", cl::desc("An extern __shared__ array"));

void write_to(const std::string& path, function_ref<void(raw_ostream&)> write) {
  Error error = writeToOutput(path, [write](raw_ostream& out) {
    write(out);
    return Error::success();
  });
  if (error) throw std::runtime_error(toString(std::move(error)));
}

void write_lanes_build(const Module& prepared, const Module& library, const StockPasses& passes) {
  const std::unique_ptr<Module> module = CloneModule(prepared);
  const std::vector<LanesOutcome> outcomes = build_for_lanes(*module, library, passes);
  if (verifyModule(*module, &errs()))
    throw std::runtime_error("kernspect's lanes build is not valid; try --one-lane");
  write_to(lanes_path, [&](raw_ostream& out) { WriteBitcodeToFile(*module, out); });
  write_to(lanes_path + ".txt", [&](raw_ostream& out) {
    for (const LanesOutcome& outcome : outcomes) out << outcome.kernel << '\t' << outcome.refusal << '\n';
  });
}

// A loop with a step in it is not unrolled in a lanes build, which is nothing that its author can mend.
struct WithoutUnrollingWarnings : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
    return diagnostic.getKind() == DK_OptimizationFailure;
  }
};

class Lower : public PassInfoMixin<Lower> {
 public:
  explicit Lower(PassBuilder& builder) : passes_(builder) {}

  PreservedAnalyses run(Module& module, ModuleAnalysisManager&) {
    module.getContext().setDiagnosticHandler(std::make_unique<WithoutUnrollingWarnings>());
    try {
      SMDiagnostic problem;
      const std::unique_ptr<Module> library = parseIRFile(library_path, problem, module.getContext());
      if (library == nullptr) throw std::runtime_error(library_path + ": " + problem.getMessage().str());
      // Its options would clash with those of the user's code.
      if (NamedMDNode* flags = library->getModuleFlagsMetadata()) flags->eraseFromParent();
      prepare(module, dynamic_shared, passes_);
      if (!lanes_path.empty()) write_lanes_build(module, *library, passes_);
      build_for_one_lane(module, *library, passes_);
    } catch (const std::runtime_error& error) {
      module.getContext().emitError(error.what());
    }
    return PreservedAnalyses::none();
  }

 private:
  StockPasses passes_;
};

void register_lowering(PassBuilder& builder) {
  builder.registerPipelineParsingCallback(
      [&builder](StringRef name, ModulePassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "kernspect-lower") passes.addPass(Lower(builder));
        return name == "kernspect-lower";
      });
}

}  // namespace
}  // namespace kernspect::hip

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's name
extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "kernspect-lower", KERNSPECT_VERSION, kernspect::hip::register_lowering};
}
