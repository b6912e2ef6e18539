// Has a host object register its kernels and variables before its own global objects are constructed.
#pragma once

#include <llvm/IR/Module.h>

namespace kernspect::hip {

// Clang registers them last. A constructor could then launch no kernel, and would find a managed variable at
// the address 0.
void register_early(llvm::Module& module);

}  // namespace kernspect::hip
