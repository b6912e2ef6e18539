#include "formats/debug_sections.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "model/layout.hpp"
#include "ptx/constant.hpp"

namespace kernspect {
namespace {

constexpr auto kTypeSections = std::to_array<std::string_view>(
    {".debug_info", ".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_line_str", ".debug_types"});

struct DebugSection {
  std::string_view name;
  std::string bytes;
  bool is_compressed = false;
};

template <class T>
void append_record(std::string& file, const T& record) {
  file.append(reinterpret_cast<const char*>(&record), sizeof record);
}

std::string write_debug_elf(std::vector<DebugSection> sections) {
  std::string names(1, '\0');
  sections.push_back({".shstrtab", ""});
  std::string file(sizeof(Elf64_Ehdr), '\0');
  std::vector<Elf64_Shdr> headers(1);
  for (DebugSection& section : sections) {
    Elf64_Shdr& header = headers.emplace_back();
    header.sh_name = static_cast<uint32_t>(names.size());
    names.append(section.name).push_back('\0');
    const bool is_names = &section == &sections.back();
    const std::string bytes = is_names ? names : std::move(section.bytes);
    header.sh_type = is_names ? SHT_STRTAB : SHT_PROGBITS;
    header.sh_flags = section.is_compressed ? SHF_COMPRESSED : 0;
    header.sh_offset = file.size();
    header.sh_size = bytes.size();
    header.sh_addralign = 1;
    file.append(bytes).resize(align_up(file.size(), alignof(Elf64_Shdr)));
  }
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_EXEC,
      .e_version = EV_CURRENT,
      .e_shoff = file.size(),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<uint16_t>(headers.size()),
      .e_shstrndx = static_cast<uint16_t>(headers.size() - 1)};
  std::memcpy(file.data(), &header, sizeof header);
  for (const Elf64_Shdr& each : headers) append_record(file, each);
  return file;
}

// Returns how many bytes a relocation stores if that is a plain address, or 0 for any other kind.
size_t size_of_plain_relocation(uint16_t machine, uint32_t type) {
  constexpr uint32_t kAmdgpuAbs64 = 3;
  constexpr uint32_t kAmdgpuAbs32 = 6;
  const auto by_type = [type](uint32_t narrow, uint32_t wide) -> size_t {
    if (type == narrow) return sizeof(uint32_t);
    return type == wide ? sizeof(uint64_t) : 0;
  };
  switch (machine) {
    case EM_RISCV: return by_type(R_RISCV_32, R_RISCV_64);
    case EM_X86_64: return by_type(R_X86_64_32, R_X86_64_64);
    case EM_AARCH64: return by_type(R_AARCH64_ABS32, R_AARCH64_ABS64);
    case EM_PPC64: return by_type(R_PPC64_ADDR32, R_PPC64_ADDR64);
    case EM_AMDGPU: return by_type(kAmdgpuAbs32, kAmdgpuAbs64);
    default: return 0;
  }
}

// PTX writes a section as lists such as `.b8 1, 17` and `.b32 label+4`. A label may be used before its
// definition, or in another section, so everything is assembled twice, and the first pass only finds them.
class SectionAssembler {
 public:
  explicit SectionAssembler(const ptx::Module& module) : module_(module) {}

  std::vector<DebugSection> assemble() {
    std::vector<DebugSection> sections = assemble_once();
    return labels_.empty() ? std::move(sections) : assemble_once();
  }

 private:
  std::vector<DebugSection> assemble_once() {
    std::vector<DebugSection> sections;
    for (const std::string_view name : kTypeSections) {
      std::string bytes;
      for (auto [part, end] = module_.sections.equal_range(name); part != end; ++part)
        read_part(ptx::TokenStream(module_, part->second), bytes);
      if (!bytes.empty()) sections.push_back({name, std::move(bytes)});
    }
    return sections;
  }

  void read_part(ptx::TokenStream in, std::string& bytes) {
    while (!in.at('}')) {
      if (in.at(ptx::TokenKind::Identifier)) {
        labels_[in.take().text] = bytes.size();
        in.expect(':', "after a label");
        continue;
      }
      const std::optional<ptx::Type> type = ptx::find_type(in.peek().text);
      if (!type || ptx::bytes_of(*type) > sizeof(uint64_t)) in.fail_expected("a section's data");
      in.take();
      do {
        const uint64_t value = read_value(in);
        bytes.append(reinterpret_cast<const char*>(&value), ptx::bytes_of(*type));
      } while (in.accept(','));
      in.accept(';');
    }
  }

  uint64_t read_value(ptx::TokenStream& in) const {
    uint64_t value = in.at('-') ? 0 : read_term(in);
    while (in.at('+') || in.at('-')) {
      const bool adds = in.take().is('+');
      value = adds ? value + read_term(in) : value - read_term(in);
    }
    return value;
  }

  // Reads a number or a label. The address of a section, a variable or a piece of code counts as 0, since no
  // type depends on one.
  uint64_t read_term(ptx::TokenStream& in) const {
    if (!in.at(ptx::TokenKind::Identifier) && !in.at(ptx::TokenKind::Directive))
      return ptx::parse_integer_literal(in, "a number");
    const auto label = labels_.find(in.take().text);
    return label != labels_.end() ? label->second : 0;
  }

  const ptx::Module& module_;
  std::unordered_map<std::string_view, uint64_t> labels_;
};

}  // namespace

bool has_debug_info(const ElfFile& elf) {
  const ElfSection* section = elf.find_section(".debug_info");
  return elf.header().is_64_bit && section != nullptr && section->type != SHT_NOBITS && section->size != 0;
}

bool has_debug_info(const ptx::Module& module) {
  return module.sections.contains(".debug_info") && module.sections.contains(".debug_abbrev");
}

void apply_debug_relocations(const ElfFile& elf, const std::vector<ElfSymbol>& symbols,
                             const ElfSection& table, std::span<char> target) {
  if ((elf.sections().at(table.info).flags & SHF_COMPRESSED) != 0)
    elf.reader().fail(table.offset, "this object's debug information is compressed; link it first");
  for (const ElfRelocation& relocation : read_relocations(elf.content(table), elf.header().is_64_bit)) {
    const size_t size = size_of_plain_relocation(elf.header().machine, relocation.type);
    if (size == 0) continue;
    if (relocation.symbol >= symbols.size()) elf.reader().fail(table.offset, "a relocation names no symbol");
    if (relocation.offset > target.size() || size > target.size() - relocation.offset)
      elf.reader().fail(table.offset, "a relocated value lies outside its section");
    const uint64_t value = symbols[relocation.symbol].value + relocation.addend;
    std::memcpy(&target[relocation.offset], &value, size);
  }
}

std::string pack_debug_sections(const ElfFile& elf) {
  const bool is_object = elf.header().type == ET_REL;
  const std::vector<ElfSymbol> symbols = is_object ? elf.read_symbols() : std::vector<ElfSymbol>();
  const std::vector<ElfSection>& all = elf.sections();
  std::vector<DebugSection> sections;
  for (const std::string_view name : kTypeSections) {
    // A section in a group is one type unit of an object file, which only the linker can join to the rest.
    const auto section = std::ranges::find_if(
        all, [name](const ElfSection& each) { return each.name == name && (each.flags & SHF_GROUP) == 0; });
    if (section == all.end()) continue;
    std::string bytes(as_text(elf.content(*section).bytes()));
    const auto table = std::ranges::find_if(all, [&](const ElfSection& each) {
      return each.type == SHT_RELA && each.info == section - all.begin();
    });
    if (is_object && table != all.end()) apply_debug_relocations(elf, symbols, *table, bytes);
    sections.push_back({name, std::move(bytes), (section->flags & SHF_COMPRESSED) != 0});
  }
  return write_debug_elf(std::move(sections));
}

std::string pack_debug_sections(const ptx::Module& module) {
  return write_debug_elf(SectionAssembler(module).assemble());
}

}  // namespace kernspect
