// The metadata that a vxbin carries: a sidecar, with the symbols that our runtime needs.
#pragma once

#include "formats/vxbin.hpp"

namespace kernspect {

// Each symbol of our device runtime, and each kernel's entry, starts with this.
inline constexpr std::string_view kRuntimePrefix = "__kernspect_";

// Followed by the kernel's symbol.
inline constexpr std::string_view kEntryPrefix = "__kernspect_entry_";

// Whether kernspect-hipcc linked it.
bool has_our_runtime(const ElfFile& elf);

// A vxbin that describes `kernels`, and has the addresses of `variables` and of our runtime's symbols.
std::string write_described_vxbin(const ElfFile& elf, std::span<const Kernel> kernels,
                                  const std::vector<std::string>& variables = {});

// Addresses by name. Empty for an image with no metadata.
std::map<std::string, uint64_t> read_image_symbols(const Vxbin& vxbin);

}  // namespace kernspect
