// AMD's code objects, versions 4 to 6.
#pragma once

#include "formats/elf.hpp"
#include "model/kernel.hpp"
#include "model/variable.hpp"

namespace kernspect {

// The target that ends a name such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
std::optional<Target> find_amd_target(std::string_view name);

// Nothing for a code object that does not say.
std::optional<Target> read_amdgpu_target(const ElfFile& elf);

std::vector<Kernel> read_amdgpu_kernels(const ByteReader& in);

// The objects that it defines, apart from the descriptors of its kernels.
std::vector<ModuleVariable> read_amdgpu_variables(const ByteReader& in);

}  // namespace kernspect
