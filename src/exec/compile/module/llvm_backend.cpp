// The JIT's module: the only code of the library that uses LLVM.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <atomic>
#include <stdexcept>

#include "../backend.hpp"

namespace kernspect::jit {
namespace {

// The source is already vectors, so it needs only its variables in registers, and tidying.
constexpr const char* kPasses =
    "function(mem2reg,adce,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

std::string take_message(char* message) {
  const Owned<char*> owned(message, LLVMDisposeMessage);
  return message != nullptr ? message : "";
}

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  const Owned<char*> message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  throw std::runtime_error(message.get());
}

// Calls one of the functions that give a message and true when they fail.
template <class Call>
void check_call(const Call& call) {
  char* message = nullptr;
  const bool has_failed = call(&message) != 0;
  const std::string text = take_message(message);
  if (has_failed) throw std::runtime_error(text);
}

struct Processor {
  std::string name;
  std::string features;
};

Processor processor_for(Vectors vectors) {
  if (vectors == Vectors::Baseline) return {"generic", ""};
  Processor host{take_message(LLVMGetHostCPUName()), take_message(LLVMGetHostCPUFeatures())};
  if (vectors == Vectors::Avx2) host.features += ",-avx512f";
  return host;
}

Owned<LLVMTargetMachineRef> make_machine(Vectors vectors) {
  const std::string triple = take_message(LLVMGetDefaultTargetTriple());
  LLVMTargetRef target = nullptr;
  check_call([&](char** message) { return LLVMGetTargetFromTriple(triple.c_str(), &target, message); });
  const Processor processor = processor_for(vectors);
  return {LLVMCreateTargetMachine(target, triple.c_str(), processor.name.c_str(), processor.features.c_str(),
                                  LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall),
          LLVMDisposeTargetMachine};
}

LLVMMemoryBufferRef copy_to_buffer(std::string_view bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

Owned<LLVMModuleRef> parse(LLVMContextRef context, const std::string& source) {
  LLVMModuleRef parsed = nullptr;
  check_call([&](char** message) {
    return LLVMParseIRInContext(context, copy_to_buffer(source), &parsed, message);
  });
  Owned<LLVMModuleRef> module(parsed, LLVMDisposeModule);
  check_call([&](char** message) { return LLVMVerifyModule(parsed, LLVMReturnStatusAction, message); });
  return module;
}

void optimize(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  const Owned<LLVMTargetDataRef> layout(LLVMCreateTargetDataLayout(machine), LLVMDisposeTargetData);
  LLVMSetModuleDataLayout(module, layout.get());
  LLVMSetTarget(module, take_message(LLVMGetTargetMachineTriple(machine)).c_str());
  const Owned<LLVMPassBuilderOptionsRef> options(LLVMCreatePassBuilderOptions(),
                                                 LLVMDisposePassBuilderOptions);
  check(LLVMRunPasses(module, kPasses, machine, options.get()));
}

// A kernel that a static variable holds outlives LLVM's own static variables.
std::atomic<bool> is_exiting = false;

// Each object has a session of its own, so names never clash and its memory goes with it.
class OrcObject : public LoadedObject {
 public:
  explicit OrcObject(std::string_view object) {
    LLVMOrcLLJITRef jit = nullptr;
    check(LLVMOrcCreateLLJIT(&jit, nullptr));
    jit_.reset(jit);
    check(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), copy_to_buffer(object)));
  }

  void* find(const std::string& function) override {
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(jit_.get(), &address, function.c_str()));
    return reinterpret_cast<void*>(address);
  }

 private:
  static void dispose(LLVMOrcLLJITRef jit) {
    if (!is_exiting) LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
  }

  Owned<LLVMOrcLLJITRef> jit_{nullptr, dispose};
};

class LlvmBackend : public Backend {
 public:
  LlvmBackend() {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
  }

  ~LlvmBackend() override { is_exiting = true; }

  std::string describe(Vectors vectors) const override {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    const Processor processor = processor_for(vectors);
    std::string text = KERNSPECT_VERSION;
    for (const std::string& part :
         {std::to_string(major), std::to_string(minor), std::to_string(patch), std::string(kPasses),
          take_message(LLVMGetDefaultTargetTriple()), processor.name, processor.features}) {
      text += " " + part;
    }
    return text;
  }

  std::string compile(const std::string& source, Vectors vectors) const override {
    const Owned<LLVMContextRef> context(LLVMContextCreate(), LLVMContextDispose);
    const Owned<LLVMTargetMachineRef> machine = make_machine(vectors);
    const Owned<LLVMModuleRef> module = parse(context.get(), source);
    optimize(module.get(), machine.get());
    LLVMMemoryBufferRef buffer = nullptr;
    check_call([&](char** message) {
      return LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module.get(), LLVMObjectFile, message,
                                                 &buffer);
    });
    const Owned<LLVMMemoryBufferRef> object(buffer, LLVMDisposeMemoryBuffer);
    return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
  }

  std::unique_ptr<LoadedObject> load(std::string_view object) const override {
    return std::make_unique<OrcObject>(object);
  }
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const Backend* kernspect_jit_backend(const char* version) {
  static const LlvmBackend kBackend;
  return std::string_view(version) == KERNSPECT_VERSION ? &kBackend : nullptr;
}

}  // namespace kernspect::jit
