// The kernels of a Vortex image: from its debug information, its embedded metadata or its sidecar.
#pragma once

#include "formats/riscv_elf.hpp"
#include "sidecar/sidecar_file.hpp"

namespace kernspect {

// `content` is a RISC-V ELF file or a vxbin, and `sidecar` may be null. `is_named` says that the user named
// the kernels that `filter` passes, so that they need no mark.
std::vector<Kernel> read_vortex_kernels(const ByteReader& content, const SidecarFile* sidecar,
                                        const SymbolFilter& filter, bool is_named, Diagnostics& diagnostics);

}  // namespace kernspect
