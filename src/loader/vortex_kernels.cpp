#include "loader/vortex_kernels.hpp"

#include <algorithm>

#include "formats/vxbin.hpp"
#include "model/source_kernel.hpp"
#include "sidecar/described_kernels.hpp"

namespace kernspect {
namespace {

std::vector<Kernel> read_embedded(std::string_view json, const Target& target, const std::string& file) {
  const Sidecar sidecar = parse_sidecar(Blob(nullptr, as_bytes(json)), file + "[metadata]");
  std::vector<Kernel> kernels = read_described_kernels(sidecar, Source::Compiler);
  const auto is_foreign = [&target](const Kernel& kernel) { return kernel.target != target; };
  if (kernels.size() != sidecar.kernels.size() || std::ranges::any_of(kernels, is_foreign)) {
    throw Error(ErrorCode::InvalidFormat, {sidecar.path}, "this metadata does not describe kernels for {}",
                to_string(target));
  }
  return kernels;
}

// Adds what the embedded metadata has and debug information lacks: the launch bounds, and the host's layouts.
void add_compiler_facts(const std::vector<Kernel>& embedded, Kernel& kernel) {
  const auto same = std::ranges::find(embedded, kernel.name, &Kernel::name);
  if (same == embedded.end() || same->parameters.size() != kernel.parameters.size()) return;
  kernel.max_threads = same->max_threads;
  for (Parameter& parameter : kernel.parameters)
    parameter.host_layout = same->parameters[parameter.index].host_layout;
}

std::vector<Kernel> read_elf(const ElfFile& elf, const SidecarFile* sidecar, const SymbolFilter& filter,
                             bool is_named, Diagnostics& diagnostics) {
  const std::string file = elf.reader().place(0).file;
  const ElfSection* section = elf.find_section(kMetadataSection);
  const bool has_dwarf = elf.find_section(".debug_info") != nullptr;
  if (section != nullptr) {
    const Target target = riscv_target(elf.header().is_64_bit ? 8 : 4);
    std::vector<Kernel> embedded = read_embedded(as_text(elf.content(*section).bytes()), target, file);
    if (!has_dwarf || embedded.empty()) return embedded;
    std::vector<Kernel> kernels = read_riscv_kernels(elf, filter, diagnostics);
    for (Kernel& kernel : kernels) add_compiler_facts(embedded, kernel);
    return kernels;
  }
  if (is_named || marks_its_kernels(elf) || !has_dwarf) return read_riscv_kernels(elf, filter, diagnostics);
  if (sidecar == nullptr) {
    throw Error(ErrorCode::InvalidFormat, {file},
                "this RISC-V file does not mark its kernels, so name them, as in `kernspect inspect FILE "
                "KERNEL`; or declare them with __attribute__((section(\"{}\")))",
                kKernelSection);
  }
  const auto is_in_sidecar = [sidecar](const std::string& symbol) {
    const std::vector<std::string> names = names_of_kernel(symbol);
    return !sidecar->entries_named({names.begin(), names.end()}).empty();
  };
  return read_riscv_kernels(elf, is_in_sidecar, diagnostics);
}

std::vector<Kernel> read_image(const ByteReader& in, const SidecarFile* sidecar, Diagnostics& diagnostics) {
  const std::string file = in.place(0).file;
  const Vxbin vxbin = read_vxbin(in);
  const Target target = riscv_target(vxbin.pointer_size);
  if (!vxbin.metadata.empty()) return read_embedded(vxbin.metadata, target, file);
  const Sidecar entries = sidecar != nullptr ? sidecar->read_all() : Sidecar{};
  std::vector<Kernel> kernels;
  if (sidecar != nullptr && first_error(entries.diagnostics) == nullptr)
    kernels = read_described_kernels(entries, Source::Sidecar);
  const size_t described = kernels.size();
  for (const VxbinEntry& entry : vxbin.entries) {
    if (std::ranges::count(std::span(kernels).first(described), entry.name, &Kernel::name) == 0)
      kernels.push_back(describe_named_kernel(std::string(entry.name), target));
  }
  // This is what Vortex's own loader calls an image's one entry point.
  if (kernels.empty()) kernels.push_back(describe_named_kernel("main", target));
  if (kernels.size() > described) {
    diagnostics.push_back({.severity = Severity::Warning,
                           .place = {file},
                           .message = "a vxbin does not record parameters; make it with `kernspect vxbin "
                                      "--metadata`, or keep the ELF file's sidecar beside it"});
  }
  return kernels;
}

}  // namespace

std::vector<Kernel> read_vortex_kernels(const ByteReader& content, const SidecarFile* sidecar,
                                        const SymbolFilter& filter, bool is_named, Diagnostics& diagnostics) {
  try {
    if (!content.starts_with(kElfMagic)) return read_image(content, sidecar, diagnostics);
    return read_elf(ElfFile(content), sidecar, filter, is_named, diagnostics);
  } catch (const Error& error) {
    Diagnostic placed = error.diagnostic();  // libdw's failures have no place of their own
    if (placed.place.file.empty()) placed.place.file = content.place(0).file;
    throw Error(placed);
  }
}

}  // namespace kernspect
