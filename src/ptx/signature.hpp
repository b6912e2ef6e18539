// What a PTX kernel's declarations say about it.
#pragma once

#include "model/variable.hpp"
#include "ptx/module.hpp"

namespace kernspect::ptx {

// Returns the kernel with its parameters laid out for `layout_target`.
// Requires: `function` is a kernel, and the module has no errors.
Kernel describe_kernel(const Module& module, uint32_t function, const Target& layout_target);

struct SharedLayout {
  std::map<uint32_t, uint64_t> offsets;  // by the text offset of each variable's name
  uint64_t static_size = 0;              // dynamic shared memory starts here
  bool uses_dynamic = false;
  std::vector<const Variable*> variables;
};

// Places the shared variables of `kernel` and its callees as ptxas does.
SharedLayout lay_out_shared(const Module& module, uint32_t kernel);

// Returns a type as PTX writes it, such as ".u64" or ".b8[24]".
std::string declared_type(const Variable& variable);

ModuleVariable describe_variable(const Variable& variable);

}  // namespace kernspect::ptx
