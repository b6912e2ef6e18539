// nvcc puts fatbins in .nv_fatbin, and -rdc code that awaits device linking in __nv_relfatbin. The
// latter survives into linked files, beside the linked code. Libraries also keep fatbins among
// their ordinary data, where cuobjdump does not look, so every data section is searched.
#include "formats/host_elf.hpp"

#include <elf.h>

#include "formats/fatbin.hpp"
#include "formats/offload_bundle.hpp"
#include "formats/vxbin.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kLinkedSection = ".nv_fatbin";
constexpr std::string_view kRelocatableSection = "__nv_relfatbin";

bool may_hold_data(const ElfSection& section) {
  return section.type == SHT_PROGBITS && (section.flags & SHF_EXECINSTR) == 0 &&
         !section.name.starts_with(".debug");
}

void read_section(const ElfFile& elf, const ElfSection& section, Origin origin, CatalogBuilder& out) {
  origin.section = section.name;
  origin.is_relocatable = section.name == kRelocatableSection;
  try {
    if (section.name == kLinkedSection || origin.is_relocatable) {
      read_fatbins(elf.content(section), origin, out);
    } else if (section.name == ".hip_fatbin") {
      // kernspect-hipcc leaves only a name here, and the image in a section of its own.
      if (!elf.content(section).starts_with(kUnitPrefix)) read_bundles(elf.content(section), origin, out);
    } else if (section.name.starts_with(kBundleMagic)) {
      read_bundle_section(elf.content(section), origin, out);
    } else if (section.name == kVxbinSection) {
      read_vxbin_section(elf.content(section), origin, out);
    } else {
      find_stray_fatbins(elf.content(section), origin, out);
    }
  } catch (const Error& error) {
    out.add_error(error, origin);
  }
}

// .nvFatBinSegment holds wrappers of {u32 magic, u32 version, two pointers}. Version 2 marks the
// output of device linking.
bool has_device_linked_code(const ElfFile& elf) {
  const ElfSection* section = elf.find_section(".nvFatBinSegment");
  if (section == nullptr || section->type != SHT_PROGBITS) return false;
  const uint64_t pointers_size = elf.header().is_64_bit ? 16 : 8;
  for (ByteReader in = elf.content(*section); in.remaining() >= 8 + pointers_size;) {
    in.u32("fatbin wrapper magic");
    if (in.u32("fatbin wrapper version") == 2) return true;
    in.skip(pointers_size, "fatbin wrapper");
  }
  return false;
}

}  // namespace

void read_host_elf(const ElfFile& elf, const Origin& origin, CatalogBuilder& out) {
  if (elf.sections().empty()) {  // fully stripped
    find_stray_fatbins(elf.reader(), origin, out);
    return;
  }
  const size_t first = out.catalog().images.size();
  for (const ElfSection& section : elf.sections()) {
    if (may_hold_data(section)) read_section(elf, section, origin, out);
  }
  if (has_device_linked_code(elf)) supersede_relocatable(std::span(out.catalog().images).subspan(first));
}

FileFormat host_format(const ElfFile& elf) {
  if (elf.header().type == ET_REL) return FileFormat::Object;
  const bool is_program = elf.header().type == ET_EXEC || elf.find_section(".interp") != nullptr;
  return is_program ? FileFormat::Executable : FileFormat::SharedLibrary;
}

DeviceLinks read_device_links(const ElfFile& elf) {
  // An -rdc object calls this function for its module; the device link's output defines it.
  constexpr std::string_view kPrefix = "__cudaRegisterLinkedBinary";
  DeviceLinks links;
  if (elf.find_section(".nvFatBinSegment") == nullptr) return links;
  for (const ElfSymbol& symbol : elf.read_symbols()) {
    if (!symbol.name.starts_with(kPrefix)) continue;
    (symbol.is_defined ? links.provides : links.waits_for).emplace_back(symbol.name.substr(kPrefix.size()));
  }
  return links;
}

void supersede_relocatable(std::span<Image> images) {
  for (Image& image : images) {
    if (image.is_relocatable && image.kind == ImageKind::Cubin) image.is_superseded = true;
  }
}

}  // namespace kernspect
