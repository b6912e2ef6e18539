// A kernel's DIE looks like any function's, so kernels are chosen from the symbol table, and then
// looked up in the debug information by name and address.
#include "formats/riscv_elf.hpp"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/debug_sections.hpp"
#include "formats/dwarf_types.hpp"
#include "model/cpp_name.hpp"
#include "model/source_kernel.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kFlagsToAdd = "compile with -g -fstandalone-debug, and do not strip it";

std::string with_debug_relocations(const ElfFile& elf, const std::vector<ElfSymbol>& symbols) {
  std::string bytes(as_text(elf.reader().bytes()));
  for (const ElfSection& section : elf.header().type == ET_REL ? elf.sections() : std::vector<ElfSection>()) {
    if (section.type != SHT_RELA || !section.name.starts_with(".rela.debug")) continue;
    if (section.info >= elf.sections().size())
      elf.reader().fail(section.offset, "relocations for no section");
    const ByteReader target = elf.content(elf.sections()[section.info]);
    apply_debug_relocations(
        elf, symbols, section,
        std::span(bytes).subspan(target.base() - elf.reader().base(), target.bytes().size()));
  }
  return bytes;
}

struct Function {
  Die die;
  uint64_t address = 0;
  size_t unit = 0;
};

class DwarfKernels {
 public:
  DwarfKernels(const ElfFile& elf, const std::vector<ElfSymbol>& symbols)
      : info_(with_debug_relocations(elf, symbols), elf.reader().place(0)),
        pointer_size_(elf.header().is_64_bit ? 8 : 4),
        types_(pointer_size_) {
    for (const Die& unit : info_.units()) {
      const std::string_view producer = unit.text(DW_AT_producer);
      if (is_old_clang(producer)) types_.distrust_stated_alignments();
      units_.push_back({.is_clang = producer.find("clang") != std::string_view::npos});
      index(unit, 0);
    }
  }

  // Throws if its parameters cannot be known.
  Kernel describe(const ElfSymbol& symbol, const std::string& file, Diagnostics& diagnostics) {
    const Function& function = find(symbol);
    // An instance's own children may leave out parameters that were optimised away.
    const Die origin = function.die.reference(DW_AT_abstract_origin).value_or(function.die);
    std::vector<Field> parameters;
    std::vector<Place> places;
    for (const Die& parameter : formal_parameters(origin)) {
      parameters.push_back(types_.read_type_of(parameter));
      parameters.back().name = parameter.text(DW_AT_name);
      places.push_back(parameter.place().value_or(origin.place().value_or(Place{file})));
    }
    if (parameters.empty() && !may_have_no_parameters(symbol, function))
      throw Error(ErrorCode::InvalidFormat, {}, "the debug information has only line tables; {}",
                  kFlagsToAdd);
    Kernel kernel = describe_source_kernel(std::string(symbol.name), riscv_target(pointer_size_),
                                           std::move(parameters), Source::Dwarf);
    const Diagnostics problems = check_source_kernel(kernel, places);
    kernel.is_valid = problems.empty();
    append(diagnostics, problems);
    return kernel;
  }

 private:
  struct Unit {
    bool is_clang = false;
    bool has_types = false;
  };

  static bool is_old_clang(std::string_view producer) {
    constexpr std::string_view kWords = "clang version ";
    constexpr uint64_t kFirstTested = 19;
    const size_t at = producer.find(kWords);
    if (at == std::string_view::npos) return false;
    const std::string_view version = producer.substr(at + kWords.size());
    return parse_unsigned(version.substr(0, version.find('.'))).value_or(0) < kFirstTested;
  }

  void index(const Die& scope, uint32_t depth) {
    if (depth > limits::kTypeDepth) return;
    for (const Die& die : scope.children()) {
      const int tag = die.tag();
      const bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
      units_.back().has_types |= is_record || tag == DW_TAG_base_type;
      if (is_record && die.text(DW_AT_name).starts_with(kProbePrefix)) types_.add_probe(die);
      if (tag == DW_TAG_namespace) index(die, depth + 1);
      const std::optional<uint64_t> address = tag == DW_TAG_subprogram ? die.address() : std::nullopt;
      if (address) functions_.emplace(*address, Function{die, *address, units_.size() - 1});
    }
  }

  // Returns the entry for a symbol. Its address is not enough, since in an object file the functions of
  // different sections share addresses. So the name must match too, and that is the plain one where GCC has
  // given a static function no linkage name.
  const Function& find(const ElfSymbol& symbol) const {
    const std::optional<CppName> cpp = demangle(std::string(symbol.name));
    std::vector<const Function*> matches;
    for (auto [each, end] = functions_.equal_range(symbol.value); each != end; ++each) {
      const Die& die = each->second.die;
      const bool is_it = die.has(DW_AT_linkage_name)
                             ? die.text(DW_AT_linkage_name) == symbol.name
                             : die.text(DW_AT_name) == (cpp ? cpp->base() : symbol.name);
      if (is_it) matches.push_back(&each->second);
    }
    if (matches.size() == 1) return *matches.front();
    throw Error(ErrorCode::InvalidFormat, {}, "the debug information does not describe it; {}", kFlagsToAdd);
  }

  // Returns true if an entry with no parameters can be believed. With -g1, a function's entry has none
  // whatever the function has.
  bool may_have_no_parameters(const ElfSymbol& symbol, const Function& function) const {
    const Unit& unit = units_[function.unit];
    if (unit.has_types || (unit.is_clang && function.die.has(DW_AT_decl_line))) return true;
    const std::optional<CppName> cpp = demangle(std::string(symbol.name));
    return cpp && cpp->full.ends_with("()");
  }

  DebugInfo info_;
  uint32_t pointer_size_;
  DwarfTypes types_;
  std::vector<Unit> units_;
  std::multimap<uint64_t, Function> functions_;
};

std::vector<ElfSymbol> choose_symbols(const ElfFile& elf, std::vector<ElfSymbol> symbols,
                                      const SymbolFilter& filter) {
  const bool is_marked = marks_its_kernels(elf);
  std::erase_if(symbols, [&](const ElfSymbol& symbol) {
    if (symbol.type != STT_FUNC || !symbol.is_defined) return true;
    const bool has_mark =
        symbol.section < elf.sections().size() && elf.sections()[symbol.section].name == kKernelSection;
    return (is_marked && !has_mark) || !filter(std::string(symbol.name));
  });
  std::ranges::stable_sort(symbols, {},
                           [](const ElfSymbol& symbol) { return std::pair(symbol.section, symbol.value); });
  return symbols;
}

}  // namespace

bool marks_its_kernels(const ElfFile& elf) {
  return elf.find_section(kKernelSection) != nullptr;
}

std::vector<Kernel> read_riscv_kernels(const ElfFile& elf, const SymbolFilter& filter,
                                       Diagnostics& diagnostics) {
  const std::string file = elf.reader().place(0).file;
  const std::vector<ElfSymbol> symbols = elf.read_symbols();
  if (elf.find_section(".debug_info") == nullptr || symbols.empty())
    throw Error(ErrorCode::InvalidFormat, {file}, "this RISC-V file has no debug information; {}",
                kFlagsToAdd);
  DwarfKernels dwarf(elf, symbols);
  const Target target = riscv_target(elf.header().is_64_bit ? 8 : 4);
  std::vector<Kernel> kernels;
  for (const ElfSymbol& symbol : choose_symbols(elf, symbols, filter)) {
    try {
      kernels.push_back(dwarf.describe(symbol, file, diagnostics));
    } catch (const Error& error) {
      kernels.push_back(describe_named_kernel(std::string(symbol.name), target));
      diagnostics.push_back(
          {.code = error.code(),
           .place = {file},
           .message = fmt::format("the parameters of '{}' are unknown: {}", kernels.back().display_name(),
                                  error.diagnostic().message)});
    }
    kernels.back().linkage = linkage_of(symbol);
    kernels.back().code_size = kernels.back().image_bytes = symbol.size;
  }
  return kernels;
}

}  // namespace kernspect
