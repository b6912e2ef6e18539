// An ELF file starts with a header that locates a table of section headers. One section holds the
// sections' names; the symbol table links to another that holds the symbols' names. With 65,280
// sections or more, the count and the index of the names move into section 0.
#include "formats/elf.hpp"

#include <elf.h>

#include <algorithm>

namespace kernspect {
namespace {

uint64_t read_word(ByteReader& in, bool is_64_bit, const char* field) {
  return is_64_bit ? in.u64(field) : in.u32(field);
}

struct SectionHeader {
  uint32_t name_offset = 0;
  ElfSection section;
};

SectionHeader read_section_header(ByteReader in, bool is_64_bit) {
  SectionHeader header;
  header.name_offset = in.u32("section name");
  header.section.type = in.u32("section type");
  header.section.flags = read_word(in, is_64_bit, "section flags");
  header.section.address = read_word(in, is_64_bit, "section address");
  header.section.offset = read_word(in, is_64_bit, "section offset");
  header.section.size = read_word(in, is_64_bit, "section size");
  header.section.link = in.u32("section link");
  header.section.info = in.u32("section info");
  return header;
}

ElfSymbol read_symbol(ByteReader& in, const ByteReader& names, bool is_64_bit) {
  ElfSymbol symbol;
  symbol.name = names.string_at(in.u32("symbol name"), "symbol name");
  if (!is_64_bit) {
    symbol.value = in.u32("symbol value");
    symbol.size = in.u32("symbol size");
  }
  const uint8_t info = in.u8("symbol type");
  symbol.type = ELF64_ST_TYPE(info);
  symbol.binding = ELF64_ST_BIND(info);
  symbol.other = in.u8("symbol flags");
  symbol.section = in.u16("symbol section");
  symbol.is_defined = symbol.section != SHN_UNDEF;
  if (is_64_bit) {
    symbol.value = in.u64("symbol value");
    symbol.size = in.u64("symbol size");
  }
  return symbol;
}

}  // namespace

ElfHeader read_elf_header(ByteReader in) {
  if (!in.starts_with(kElfMagic)) in.fail(0, "expected an ELF file, but its magic number is missing");
  in.seek(EI_CLASS, "ELF header");
  const uint8_t word_class = in.u8("ELF class");
  if (word_class != ELFCLASS32 && word_class != ELFCLASS64) {
    in.fail(EI_CLASS, "ELF class is {}; expected 1 (32-bit) or 2 (64-bit)", word_class);
  }
  if (in.u8("ELF byte order") != ELFDATA2LSB) in.fail(EI_DATA, "only little-endian ELF files can be read");
  in.u8("ELF version");

  ElfHeader header;
  header.is_64_bit = word_class == ELFCLASS64;
  header.os_abi = in.u8("ELF OS/ABI");
  header.abi_version = in.u8("ELF ABI version");
  in.seek(EI_NIDENT, "ELF header");
  header.type = in.u16("ELF type");
  header.machine = in.u16("ELF machine");
  in.u32("ELF version");
  header.entry = read_word(in, header.is_64_bit, "ELF entry point");
  header.segment_table = read_word(in, header.is_64_bit, "ELF program header offset");
  header.section_table = read_word(in, header.is_64_bit, "ELF section table offset");
  header.flags = in.u32("ELF flags");
  in.skip(4, "ELF header");
  header.segment_count = in.u16("ELF program header count");
  header.section_entry_size = in.u16("ELF section header size");
  header.section_count = in.u16("ELF section count");
  header.names_section = in.u16("ELF section name index");
  return header;
}

std::vector<ElfRelocation> read_relocations(ByteReader in, bool is_64_bit) {
  std::vector<ElfRelocation> relocations;
  while (!in.at_end()) {
    ElfRelocation& relocation = relocations.emplace_back();
    relocation.offset = read_word(in, is_64_bit, "relocation offset");
    const uint64_t info = read_word(in, is_64_bit, "relocation type");
    relocation.type = is_64_bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    relocation.symbol = is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    relocation.addend = read_word(in, is_64_bit, "relocation addend");
  }
  return relocations;
}

Linkage linkage_of(const ElfSymbol& symbol) {
  if (symbol.binding == STB_LOCAL) return Linkage::Local;
  return symbol.binding == STB_WEAK ? Linkage::Weak : Linkage::Global;
}

ElfFile::ElfFile(const ByteReader& in) : in_(in), header_(read_elf_header(in)) {
  if (header_.section_table == 0) return;
  const uint64_t entry_size = header_.is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
  if (header_.section_entry_size != entry_size) {
    in.fail(0, "ELF section headers are said to be {} bytes; expected {}", header_.section_entry_size,
            entry_size);
  }
  const ByteReader first = in.slice(header_.section_table, entry_size, "the ELF section table");
  const ElfSection extension = read_section_header(first, header_.is_64_bit).section;
  const uint64_t count =
      header_.section_count != 0 ? header_.section_count : std::min(extension.size, in.size());
  const ByteReader table = in.slice(header_.section_table, count * entry_size, "the ELF section table");

  std::vector<uint32_t> name_offsets(count);
  sections_.reserve(count);
  for (uint64_t i = 0; i < count; ++i) {
    const SectionHeader header =
        read_section_header(table.tail(i * entry_size, "section header"), header_.is_64_bit);
    name_offsets[i] = header.name_offset;
    sections_.push_back(header.section);
  }
  const uint64_t names_index = header_.names_section == SHN_XINDEX ? extension.link : header_.names_section;
  const ByteReader names = content(section_at(names_index, "the section names"));
  for (uint64_t i = 0; i < count; ++i) sections_[i].name = names.string_at(name_offsets[i], "section name");
}

const ElfSection& ElfFile::section_at(uint64_t index, const char* role) const {
  if (index == 0 || index >= sections_.size()) {
    in_.fail(header_.section_table, "{} are said to be in section {}, but the sections are 1 to {}", role,
             index, std::max<size_t>(sections_.size(), 1) - 1);
  }
  return sections_[index];
}

uint64_t ElfFile::end() const {
  uint64_t end = header_.is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
  const auto include = [this, &end](uint64_t offset, uint64_t size) {
    if (offset <= in_.size() && size <= in_.size() - offset) end = std::max(end, offset + size);
  };
  include(header_.section_table, sections_.size() * header_.section_entry_size);
  include(header_.segment_table,
          header_.segment_count * (header_.is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)));
  for (const ElfSection& section : sections_) {
    // A cubin's memory with no initial value may have a type of its own, and like .bss takes no room.
    const bool is_memory = section.type >= SHT_LOPROC && (section.flags & SHF_WRITE) != 0;
    if (section.type != SHT_NOBITS && !is_memory) include(section.offset, section.size);
  }
  for (const ElfSegment& segment : sections_.empty() ? read_segments() : std::vector<ElfSegment>())
    include(segment.offset, segment.file_size);
  return end;
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

ByteReader ElfFile::content(const ElfSection& section) const {
  return in_.slice(section.offset, section.size, "an ELF section");
}

std::vector<ElfSegment> ElfFile::read_segments() const {
  const bool is_64_bit = header_.is_64_bit;
  const uint64_t entry_size = is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
  const ByteReader table =
      in_.slice(header_.segment_table, header_.segment_count * entry_size, "the ELF program headers");
  std::vector<ElfSegment> segments(header_.segment_count);
  for (size_t i = 0; i < segments.size(); ++i) {
    ByteReader in = table.tail(i * entry_size, "program header");
    segments[i].type = in.u32("segment type");
    if (is_64_bit) in.u32("segment flags");
    segments[i].offset = read_word(in, is_64_bit, "segment offset");
    segments[i].address = read_word(in, is_64_bit, "segment address");
    read_word(in, is_64_bit, "segment load address");
    segments[i].file_size = read_word(in, is_64_bit, "segment size");
    segments[i].memory_size = read_word(in, is_64_bit, "segment memory size");
  }
  return segments;
}

std::vector<ElfSymbol> ElfFile::read_symbols() const {
  return read_symbols(SHT_SYMTAB);
}

std::vector<ElfSymbol> ElfFile::read_symbols(uint32_t table_type) const {
  const auto table = std::ranges::find(sections_, table_type, &ElfSection::type);
  if (table == sections_.end()) return {};
  const ByteReader names = content(section_at(table->link, "the symbol names"));
  std::vector<ElfSymbol> symbols;
  symbols.reserve(content(*table).size() / sizeof(Elf64_Sym));
  for (ByteReader in = content(*table); !in.at_end();)
    symbols.push_back(read_symbol(in, names, header_.is_64_bit));
  return symbols;
}

}  // namespace kernspect
