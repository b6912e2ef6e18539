// Small tools for LLVM's IR that all the passes of this folder use.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace llvm {
class PassBuilder;
}

namespace kernspect::hip {

using namespace llvm;

// The functions of the device's runtime in which a thread waits for others. The last argument of each is its
// order.
inline constexpr StringLiteral kStep = "__kernspect_step";
inline constexpr StringLiteral kFurtherStep = "__kernspect_further_step";
inline constexpr StringLiteral kPoll = "__kernspect_poll";
inline constexpr StringLiteral kBarrier = "__kernspect_barrier";
inline constexpr StringLiteral kCount = "__kernspect_count";
inline constexpr StringLiteral kGridBarrier = "__kernspect_grid_barrier";
inline constexpr StringLiteral kExchange = "__kernspect_warp";

inline constexpr StringLiteral kThreadIndex = "__kernspect_thread_index";
inline constexpr StringLiteral kThreadNumber = "__kernspect_thread_number";

// Thrown when a kernel cannot have a lanes build. The reason goes on from "runs on one lane: ".
struct Refusal {
  std::string reason;
};

// Runs LLVM's own passes, which are named as for `opt -passes`.
class StockPasses {
 public:
  explicit StockPasses(PassBuilder& builder) : builder_(builder) {}

  void run(Module& module, StringRef pipeline) const;
  void run(Function& function, StringRef pipeline) const;

 private:
  PassBuilder& builder_;
};

// A copy of the list, so that the function may be changed while it is walked.
template <class T = Instruction>
std::vector<T*> all_in(Function& function) {
  std::vector<T*> found;
  for (Instruction& instruction : instructions(function)) {
    if (auto* each = dyn_cast<T>(&instruction)) found.push_back(each);
  }
  return found;
}

std::vector<Function*> defined_functions(Module& module);

// The function that `value` calls by name, or null.
Function* callee_of(const Value* value);
bool calls(const Value* value, StringRef name);

bool is_barrier(const Value* value);

// Whether `value` is any of the calls in which a thread waits.
bool is_meeting(const Value* value);

// Whether `value` calls through a pointer, or calls a function that the module defines.
bool calls_own_code(const Value* value);

// Whether code takes its address. The lists that only keep a function from being dropped do not count.
bool is_called_through_pointers(const Function& function);

// Calls a function of the device's runtime, which is declared if need be.
CallInst* call_runtime(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments = {});

// Calls inline assembly that the optimiser may neither move, copy nor drop.
CallInst* call_assembly(IRBuilder<>& builder, Type* result, StringRef text, StringRef constraints,
                        ArrayRef<Value*> arguments = {});

// Gives a new function the target and the options of another.
void inherit_target(Function& function, const Function& from);

// The integer type that fills a register.
IntegerType* word_type(const IRBuilder<>& builder);

void replace(Instruction* old, Value* replacement);

// A name as its source spells it.
std::string source_name(const Function& function);

}  // namespace kernspect::hip
