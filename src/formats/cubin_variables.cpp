// A variable is an object symbol in one of three sections: .nv.global if it starts as zeros, .nv.global.init
// if it has an initialiser, and .nv.constant3 if it is constant. An address in an initialiser is a
// relocation, in a section named .rel or .rela followed by the name of the section that it changes.
#include "formats/cubin_variables.hpp"

#include <elf.h>

#include <algorithm>

#include "formats/elf.hpp"

namespace kernspect {
namespace {

constexpr const char* kConstantSection = ".nv.constant3";
constexpr uint8_t kManagedMark = 4;  // in a symbol's st_other

// Returns a section's relocations, sorted by offset. One from a .rel section has no addend here, since that
// is in the section's own bytes.
std::vector<ElfRelocation> relocations_of(const ElfFile& elf, const std::string& section) {
  std::vector<ElfRelocation> found;
  if (const ElfSection* with_addends = elf.find_section(".rela" + section))
    found = read_relocations(elf.content(*with_addends), elf.header().is_64_bit);
  if (const ElfSection* plain = elf.find_section(".rel" + section);
      plain != nullptr && elf.header().is_64_bit) {
    for (ByteReader in = elf.content(*plain); !in.at_end();)
      found.push_back({in.u64("relocation offset"), in.u32("relocation type"), in.u32("relocation symbol")});
  }
  std::ranges::sort(found, {}, &ElfRelocation::offset);
  return found;
}

void read_section(const ElfFile& elf, const std::vector<ElfSymbol>& symbols, const std::string& name,
                  std::vector<ModuleVariable>& variables) {
  const ElfSection* section = elf.find_section(name);
  if (section == nullptr) return;
  const std::vector<ElfRelocation> relocations = relocations_of(elf, name);
  uint64_t claimed = 0;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type != STT_OBJECT || !symbol.is_defined || symbol.section != section - elf.sections().data())
      continue;
    if (symbol.size > section->size - claimed)
      elf.reader().fail(section->offset, "the variables in {} overlap", name);
    claimed += symbol.size;
    ModuleVariable& variable = variables.emplace_back(ModuleVariable{std::string(symbol.name), symbol.size});
    variable.space = name == kConstantSection ? VariableSpace::Constant : VariableSpace::Global;
    if ((symbol.other & kManagedMark) != 0) variable.space = VariableSpace::Managed;
    const bool has_bytes = section->type == SHT_PROGBITS;
    variable.set_initial_bytes(
        has_bytes ? as_text(elf.content(*section).slice(symbol.value, symbol.size, "a variable").bytes())
                  : "");
    for (auto each = std::ranges::lower_bound(relocations, symbol.value, {}, &ElfRelocation::offset);
         each != relocations.end() && each->offset - symbol.value < symbol.size; ++each) {
      const uint64_t offset = each->offset - symbol.value;
      variable.add_pointer(
          {offset, static_cast<uint32_t>(std::min<uint64_t>(sizeof(uint64_t), symbol.size - offset))},
          each->symbol < symbols.size() ? symbols[each->symbol].name : "",
          static_cast<int64_t>(each->addend));
    }
  }
}

}  // namespace

std::vector<ModuleVariable> read_cubin_variables(const ByteReader& in) {
  const ElfFile elf(in);
  const std::vector<ElfSymbol> symbols = elf.read_symbols();
  std::vector<ModuleVariable> variables;
  for (const char* section : {".nv.global", ".nv.global.init", kConstantSection})
    read_section(elf, symbols, section, variables);
  return variables;
}

}  // namespace kernspect
