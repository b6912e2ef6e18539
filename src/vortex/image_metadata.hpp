// The metadata that a vxbin carries: a sidecar, with the symbols that our runtime needs.
#pragma once

#include "formats/vxbin.hpp"
#include "vortex/stub.hpp"

namespace kernspect {

// Each symbol of our device runtime, and each kernel's entry, starts with this.
inline constexpr std::string_view kRuntimePrefix = "__kernspect_";

// Followed by the kernel's symbol.
inline constexpr std::string_view kEntryPrefix = "__kernspect_entry_";

// For `__managed__ int n`, Clang makes `n` a pointer that the runtime sets, and puts the value in
// `n.managed`.
inline constexpr std::string_view kManagedSuffix = ".managed";

// A variable's name as the source has it, such as "fx::gain".
std::string source_name_of(const std::string& symbol);

// What a host needs in order to use an image as a module, with no stub.
struct HostView {
  std::vector<StubVariable> variables;
  std::map<std::string, std::string> kernels;  // the device's symbols, by the host's
};

// The sidecar that kernspect-hipcc leaves in an ELF file: `kernels`, and the HostView of `bound`.
std::string write_image_metadata(std::span<const Kernel> kernels, const StubRequest& bound);
HostView read_host_view(const Vxbin& vxbin);

// Whether kernspect-hipcc linked it.
bool has_our_runtime(const ElfFile& elf);

// A vxbin that describes `kernels`. It keeps the file's HostView, and has the addresses of the variables in
// that and of our runtime's symbols.
std::string write_described_vxbin(const ElfFile& elf, std::span<const Kernel> kernels);

// What our runtime needs to load an image. It is empty for one with no metadata.
struct LoadingFacts {
  std::map<std::string, uint64_t> symbols;  // addresses by name
  std::vector<uint64_t> pointers;           // where the image holds an address within itself
  std::vector<uint64_t> upper_parts;        // where a `lui` holds all but the low 12 bits of one
};

LoadingFacts read_loading_facts(const Vxbin& vxbin);

// All of the image's memory, as it must be `shift` bytes from its own address.
// Requires: `shift` is a multiple of 4096.
std::string relocate(const Vxbin& vxbin, const LoadingFacts& facts, uint64_t shift);

}  // namespace kernspect
