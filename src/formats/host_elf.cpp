// An ELF file as the host of GPU code.
#include <elf.h>

#include "formats/host_file.hpp"

namespace kernspect {
namespace {

bool may_hold_code(const ElfSection& section) {
  constexpr auto kTables =
      std::to_array<uint32_t>({SHT_NULL, SHT_NOBITS, SHT_SYMTAB, SHT_DYNSYM, SHT_STRTAB, SHT_RELA, SHT_REL,
                               SHT_HASH, SHT_GNU_HASH, SHT_DYNAMIC, SHT_GROUP});
  return std::ranges::count(kTables, section.type) == 0 && !section.name.starts_with(".debug") &&
         !section.name.starts_with(".eh_frame");
}

std::vector<std::string_view> needed_libraries(const ElfFile& elf) {
  const auto table = std::ranges::find(elf.sections(), uint32_t{SHT_DYNAMIC}, &ElfSection::type);
  if (table == elf.sections().end() || table->link >= elf.sections().size() || !elf.header().is_64_bit)
    return {};
  const ByteReader names = elf.content(elf.sections()[table->link]);
  std::vector<std::string_view> libraries;
  // No file needs nearly so many, and each name could be as long as the file.
  constexpr size_t kMostLibraries = 256;
  for (ByteReader in = elf.content(*table);
       in.remaining() >= sizeof(Elf64_Dyn) && libraries.size() < kMostLibraries;) {
    const uint64_t tag = in.u64("dynamic tag");
    const uint64_t value = in.u64("dynamic value");
    if (tag == DT_NEEDED) libraries.push_back(names.string_at(value, "a needed library"));
  }
  return libraries;
}

FileFormat format_of(const ElfFile& elf) {
  if (elf.header().type == ET_REL) return FileFormat::Object;
  const bool is_program = elf.header().type == ET_EXEC || elf.find_section(".interp") != nullptr;
  return is_program ? FileFormat::Executable : FileFormat::SharedLibrary;
}

}  // namespace

HostFile describe_host_elf(const ElfFile& elf) {
  HostFile host{.format = format_of(elf), .libraries = needed_libraries(elf)};
  if (!elf.header().is_64_bit) host.long_size = 4;
  for (const ElfSection& section : elf.sections()) {
    if (may_hold_code(section)) host.sections.push_back({section.name, section.offset, section.size});
  }
  // With no sections the search takes all but the file's own magic number.
  host.end = elf.sections().empty() ? kElfMagic.size() : elf.end();
  return host;
}

DeviceLinks read_device_links(const ElfFile& elf) {
  // An -rdc object calls this function for its module; the device link's output defines it.
  constexpr std::string_view kPrefix = "__cudaRegisterLinkedBinary";
  DeviceLinks links;
  if (elf.find_section(".nvFatBinSegment") == nullptr) return links;
  for (const ElfSymbol& symbol : elf.read_symbols()) {
    if (!symbol.name.starts_with(kPrefix)) continue;
    auto& names = symbol.is_defined ? links.provides : links.waits_for;
    names.emplace_back(symbol.name.substr(kPrefix.size()));
  }
  return links;
}

}  // namespace kernspect
