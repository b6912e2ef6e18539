// AMD's code objects, versions 4 to 6.
#pragma once

#include "formats/elf.hpp"
#include "model/kernel.hpp"
#include "model/variable.hpp"

namespace kernspect {

// Returns the target that ends a name such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
std::optional<Target> find_amd_target(std::string_view name);

// Returns nothing if the code object does not say. Throws if its version cannot be read.
std::optional<Target> read_amdgpu_target(const ElfFile& elf);

std::vector<Kernel> read_amdgpu_kernels(const ByteReader& in);

// Returns the objects that a code object defines, apart from the descriptors of its kernels.
std::vector<ModuleVariable> read_amdgpu_variables(const ByteReader& in);

}  // namespace kernspect
