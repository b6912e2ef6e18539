// Makes what is private to a file unique, so that files can be linked with -fgpu-rdc.
#pragma once

#include <llvm/IR/Module.h>

namespace kernspect::hip {

// Gives each private symbol the name that it would have without -fgpu-rdc, by which the plugin knows it.
void remove_file_hashes(llvm::Module& module);

// Adds `suffix` to each of `symbols`, which are kernels and variables, and to the symbols that belong to
// them.
void rename_private_symbols(llvm::Module& module, llvm::ArrayRef<std::string> symbols,
                            llvm::StringRef suffix);

}  // namespace kernspect::hip
