// Clang makes global variables of the indices and of `__shared__`. These functions replace them by what the
// running thread's context points at, as hip/device/context.hpp describes it.
#pragma once

#include "hip/device/protocol.hpp"
#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// Marks the indices as constant, and the shared variables as such. Throws std::runtime_error if the address
// of a shared variable initialises a global one.
void mark_context(Module& module, ArrayRef<std::string> dynamic_shared);

bool is_shared(const Value* object);
bool is_dynamic_shared(const Value* object);

// Whether it is one of threadIdx, blockIdx, blockDim and gridDim.
bool is_index(const Value* object);

// Lays out shared memory, and returns its size and alignment for each of `kernels`.
std::map<const Function*, BuildFacts> replace_shared(Module& module, ArrayRef<Function*> kernels);

// `find_thread_index` names the function of hip/device/inlined.cpp that suits the build.
void replace_indices(Module& module, StringRef find_thread_index);

// Makes each call of `name` call `replacement`.
void redirect_calls(Module& module, StringRef name, StringRef replacement);

// Brings in those functions of `library`, which is hip/device/inlined.cpp, that the module calls, and inlines
// them.
void inline_library(Module& module, const Module& library, const StockPasses& passes);

}  // namespace kernspect::hip
