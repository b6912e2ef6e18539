// Kernels in a RISC-V ELF file, for Vortex.
#pragma once

#include <functional>

#include "formats/elf.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// The section in which kernspect-hipcc leaves a sidecar, for what debug information does not tell.
inline constexpr std::string_view kMetadataSection = ".kernspect";

using SymbolFilter = std::function<bool(const std::string& symbol)>;

// Returns true if the file has kKernelSection. Without that, only the user can say which functions are
// kernels.
bool marks_its_kernels(const ElfFile& elf);

// Returns the marked kernels that pass `filter`, or in a file with no marks, every function that does. Their
// parameters come from DWARF. A kernel whose parameters cannot be known has no signature, and an error in
// `diagnostics`.
std::vector<Kernel> read_riscv_kernels(const ElfFile& elf, const SymbolFilter& filter,
                                       Diagnostics& diagnostics);

}  // namespace kernspect
