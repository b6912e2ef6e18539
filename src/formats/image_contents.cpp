#include "formats/image_contents.hpp"

#include <elf.h>

#include <unordered_set>

#include "formats/elf.hpp"
#include "ptx/scan.hpp"

namespace kernspect {
namespace {

using Contents = std::map<std::string_view, uint64_t>;

constexpr std::string_view kFunctions = "device functions";

Contents measure_ptx(const Blob& content) {
  const ptx::Module module = ptx::scan_module(content, "");
  Contents sizes;
  for (const ptx::Function& function : module.functions)
    sizes[kFunctions] += function.is_kernel ? 0 : function.body_size;
  // Compilers write the sections of debug information last.
  if (const auto first = module.directives.find(".section"); first != module.directives.end())
    sizes[kDebugContent] = content.size() - first->second.offset;
  return sizes;
}

// Returns the kind of content that a section holds, or "" if it belongs to a kernel or we cannot tell.
std::string_view content_of(const ElfSection& section, const std::unordered_set<std::string_view>& kernels) {
  const std::string_view name = section.name;
  if (name.starts_with(".nv.merc") || name.starts_with(".nv.capmerc"))
    return "second copies of code for sm_100 and later";
  if (name.find("debug") != name.npos && !name.starts_with(".text.") && !name.starts_with(".nv."))
    return kDebugContent;
  if (section.type == SHT_SYMTAB || section.type == SHT_STRTAB || section.type == SHT_DYNSYM ||
      section.type == SHT_HASH || section.type == SHT_GNU_HASH)
    return "symbols and their names";
  if (section.type == SHT_REL || section.type == SHT_RELA) return "relocations";
  if (section.type == SHT_NOTE) return "notes and AMD's metadata";
  if (name == ".nv.constant3" || name == ".nv.constant4" || name == ".nv.global.init" || name == ".rodata" ||
      name == ".data")
    return "constants and variables";
  return name.starts_with(".text.") && !kernels.contains(name.substr(6)) ? kFunctions : "";
}

Contents measure_elf(ImageKind kind, const Blob& content) {
  constexpr uint8_t kEntryBit = 0x10;
  const ElfFile elf(ByteReader(content.bytes(), ""));
  const std::vector<ElfSymbol> symbols = elf.read_symbols();
  std::unordered_set<std::string_view> kernels;
  for (const ElfSymbol& symbol : symbols) {
    // An AMD kernel is a function with a descriptor, NAME.kd.
    if (symbol.name.ends_with(".kd")) kernels.insert(symbol.name.substr(0, symbol.name.size() - 3));
    if (kind == ImageKind::Cubin && (symbol.other & kEntryBit) != 0) kernels.insert(symbol.name);
  }
  Contents sizes;
  for (const ElfSection& section : elf.sections()) {
    const std::string_view name = section.type == SHT_NOBITS ? "" : content_of(section, kernels);
    if (!name.empty()) sizes[name] += std::min(section.size, content.size());
  }
  for (const ElfSymbol& symbol : symbols) {
    if (kind == ImageKind::Amdgpu && symbol.type == STT_FUNC && !kernels.contains(symbol.name))
      sizes[kFunctions] += std::min(symbol.size, content.size());
  }
  return sizes;
}

}  // namespace

Contents measure_contents(ImageKind kind, const Blob& content) {
  if (kind == ImageKind::Ptx) return measure_ptx(content);
  return content.text().starts_with(kElfMagic) ? measure_elf(kind, content) : Contents();
}

}  // namespace kernspect
