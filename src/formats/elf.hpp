// Sections and symbols of a little-endian ELF file, for cubins and host files alike.
#pragma once

#include <string_view>
#include <vector>

#include "base/byte_reader.hpp"
#include "model/kernel.hpp"

namespace kernspect {

inline constexpr std::string_view kElfMagic = "\177ELF";

struct ElfHeader {
  bool is_64_bit = true;
  uint8_t os_abi = 0;
  uint8_t abi_version = 0;
  uint16_t type = 0;
  uint16_t machine = 0;
  uint32_t flags = 0;
  uint64_t entry = 0;
  uint64_t segment_table = 0;
  uint16_t segment_count = 0;
  uint64_t section_table = 0;
  uint16_t section_entry_size = 0;
  uint16_t section_count = 0;
  uint16_t names_section = 0;
};

struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
};

struct ElfSegment {
  uint32_t type = 0;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
};

struct ElfRelocation {
  uint64_t offset = 0;
  uint32_t type = 0;
  uint32_t symbol = 0;
  uint64_t addend = 0;
};

struct ElfSymbol {
  std::string_view name;
  uint64_t value = 0;
  uint16_t section = 0;
  uint64_t size = 0;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;
  bool is_defined = false;
};

ElfHeader read_elf_header(ByteReader in);

// Reads the entries of an SHT_RELA section.
std::vector<ElfRelocation> read_relocations(ByteReader in, bool is_64_bit);

Linkage linkage_of(const ElfSymbol& symbol);

class ElfFile {
 public:
  explicit ElfFile(const ByteReader& in);

  const ElfHeader& header() const { return header_; }
  const std::vector<ElfSection>& sections() const { return sections_; }
  const ByteReader& reader() const { return in_; }

  // Returns where the last of its headers, sections and segments ends. An ELF file does not record its own
  // size.
  uint64_t end() const;

  // Returns the first section that is called `name`, or null.
  const ElfSection* find_section(std::string_view name) const;

  ByteReader content(const ElfSection& section) const;

  // Returns the static symbol table, by symbol index. It is empty in a stripped file.
  std::vector<ElfSymbol> read_symbols() const;
  std::vector<ElfSymbol> read_symbols(uint32_t table_type) const;

  std::vector<ElfSegment> read_segments() const;

 private:
  const ElfSection& section_at(uint64_t index, const char* role) const;

  ByteReader in_;
  ElfHeader header_;
  std::vector<ElfSection> sections_;
};

}  // namespace kernspect
