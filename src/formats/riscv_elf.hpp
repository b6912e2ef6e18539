// Kernels in a RISC-V ELF file, for Vortex.
#pragma once

#include <functional>

#include "formats/elf.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// The section in which kernspect-hipcc leaves a sidecar, for what debug information does not tell.
inline constexpr std::string_view kMetadataSection = ".kernspect";

using SymbolFilter = std::function<bool(const std::string& symbol)>;

// Whether it has our marker section. If not, only the user can say which functions are kernels.
bool marks_its_kernels(const ElfFile& elf);

// The marked kernels that pass `filter`, or with no marker every function that does, from DWARF.
// A kernel whose parameters cannot be known has no signature, and an error in `diagnostics`.
std::vector<Kernel> read_riscv_kernels(const ElfFile& elf, const SymbolFilter& filter,
                                       Diagnostics& diagnostics);

}  // namespace kernspect
