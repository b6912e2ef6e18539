// A vxbin is {u64 first address, u64 end address} and then the bytes to load at the first address,
// where execution starts. Vortex 3.0 may append a footer: names, N x {u32 name offset, u16 name size,
// u16 unused, u64 address}, u32 N and "VXSYMTAB".
//
// Our metadata cannot follow the program: a 2.x loader makes all that the file holds read-only, and
// what follows the program is its .bss and thread-local storage. So it takes whole pages in front,
// and the program stays at its own address:
//
//   auipc t0; jr t0 (to the program); "KSPCMETA"; u32 version; u32 pointer size;
//   u32 size of these pages; u32 size of the JSON; u64 size of the file; the JSON; zeros
#include "formats/vxbin.hpp"

#include <elf.h>

#include <algorithm>

#include "base/limits.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

constexpr uint64_t kVxbinHeaderSize = 16;
constexpr uint64_t kJumpSize = 8;
constexpr uint64_t kMetadataHeaderSize = 40;
constexpr uint64_t kFooterEntrySize = 16;
constexpr uint64_t kPageSize = 4096;
constexpr uint32_t kMetadataVersion = 1;
constexpr std::string_view kMetadataMagic = "KSPCMETA";
constexpr std::string_view kFooterMagic = "VXSYMTAB";
constexpr std::string_view kFooterPrefix = "__vx_kentry_";

bool has_metadata(const ByteReader& in) {
  return in.size() >= kVxbinHeaderSize + kJumpSize &&
         in.tail(kVxbinHeaderSize + kJumpSize, "").starts_with(kMetadataMagic);
}

// Returns where the footer starts.
uint64_t read_footer(const ByteReader& in, Vxbin& vxbin) {
  constexpr uint64_t kTrailerSize = 12;
  if (in.size() < kVxbinHeaderSize + kTrailerSize || !as_text(in.bytes()).ends_with(kFooterMagic))
    return in.size();
  const uint64_t table_end = in.size() - kTrailerSize;
  const uint64_t table_size = in.tail(table_end, "the footer").u32("symbol count") * kFooterEntrySize;
  if (table_size > table_end - kVxbinHeaderSize)
    in.fail(table_end, "the vxbin's symbols do not fit in the file");
  const uint64_t table_start = table_end - table_size;

  std::vector<std::pair<uint64_t, uint64_t>> names;
  uint64_t names_size = 0;
  for (ByteReader table = in.slice(table_start, table_size, "the symbols"); !table.at_end();) {
    const uint64_t offset = table.u32("symbol name offset");
    names.emplace_back(offset, table.u16("symbol name size"));
    table.u16("symbol padding");
    vxbin.entries.push_back({.address = table.u64("symbol address")});
    names_size = std::max(names_size, offset + names.back().second);
  }
  if (names_size > table_start - kVxbinHeaderSize)
    in.fail(table_start, "the vxbin's names do not fit in the file");
  const uint64_t start = table_start - names_size;
  uint64_t total = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    vxbin.entries[i].name = as_text(in.slice(start + names[i].first, names[i].second, "a name").bytes());
    total += names[i].second;
    if (total > in.size()) in.fail(table_start, "the vxbin's names overlap");
  }
  return start;
}

// Reads our metadata into `vxbin`, and returns the size of the pages that it takes.
uint64_t read_metadata(ByteReader in, Vxbin& vxbin) {
  in.seek(kVxbinHeaderSize + kJumpSize + kMetadataMagic.size(), "vxbin metadata");
  const uint32_t version = in.u32("vxbin metadata version");
  if (version > kMetadataVersion) {
    in.fail(in.position() - 4,
            "this vxbin's metadata has format {}, but the newest known is {}; upgrade kernspect", version,
            kMetadataVersion);
  }
  vxbin.pointer_size = in.u32("vxbin pointer size");
  if (vxbin.pointer_size != 4 && vxbin.pointer_size != 8)
    in.fail(in.position() - 4, "the vxbin's pointer size is {}; expected 4 or 8", vxbin.pointer_size);
  const uint32_t pages = in.u32("vxbin metadata size");
  const uint32_t json_size = in.u32("vxbin JSON size");
  vxbin.size = in.u64("vxbin size");
  if (json_size == 0 || pages < kMetadataHeaderSize + json_size || vxbin.size < kVxbinHeaderSize + pages)
    in.fail(in.position() - 16, "the sizes in the vxbin's metadata contradict each other");
  vxbin.metadata = as_text(in.take(json_size, "the vxbin's metadata"));
  return pages;
}

template <class T>
void append_integer(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Returns the bytes to load, from the first section with content to the last, as `objcopy -O binary` makes
// them.
std::string load_program(const ElfFile& elf, uint64_t address) {
  std::string program;
  for (const ElfSection& section : elf.sections()) {
    if ((section.flags & SHF_ALLOC) == 0 || section.type == SHT_NOBITS || section.size == 0) continue;
    const std::string_view content = as_text(elf.content(section).bytes());
    const uint64_t offset = section.address - address;
    if (offset > value_of(Limit::ImageBytes)) {
      throw Error(ErrorCode::LimitExceeded, elf.reader().place(section.offset),
                  "section {} lies {} bytes from the first; {}", section.name, offset,
                  explain(Limit::ImageBytes));
    }
    program.resize(std::max<uint64_t>(program.size(), offset + content.size()));
    program.replace(offset, content.size(), content);
  }
  return program;
}

// Returns the address of the first section that is loaded, and that of the end of the last.
std::pair<uint64_t, uint64_t> find_span(const ElfFile& elf) {
  uint64_t first = UINT64_MAX;
  uint64_t end = 0;
  for (const ElfSection& section : elf.sections()) {
    if ((section.flags & SHF_ALLOC) == 0 || section.size == 0) continue;
    first = std::min(first, section.address);
    end = std::max(end, section.address + section.size);
  }
  for (const ElfSegment& segment : elf.read_segments()) {
    if (segment.type == PT_LOAD) end = std::max(end, segment.address + segment.memory_size);
  }
  if (first >= end) elf.reader().fail(0, "this ELF file has no sections to load");
  if (elf.header().entry != first) {
    elf.reader().fail(0,
                      "Vortex starts at an image's first byte, {:#x}, but this file's entry point is {:#x}",
                      first, elf.header().entry);
  }
  return {first, end};
}

std::string write_footer(const std::vector<ElfSymbol>& symbols) {
  std::string names;
  std::string table;
  for (const ElfSymbol& symbol : symbols) {
    if (!symbol.is_defined || !symbol.name.starts_with(kFooterPrefix)) continue;
    const std::string_view name = symbol.name.substr(kFooterPrefix.size(), UINT16_MAX);
    append_integer(table, static_cast<uint32_t>(names.size()));
    append_integer(table, static_cast<uint16_t>(name.size()));
    append_integer(table, uint16_t{0});
    append_integer(table, symbol.value);
    names += name;
  }
  if (table.empty()) return "";
  append_integer(table, static_cast<uint32_t>(table.size() / kFooterEntrySize));
  return names + table + std::string(kFooterMagic);
}

// Vortex 3.0 pads the program up to _edata, and reserves memory up to _end.
void extend_to_symbols(const std::vector<ElfSymbol>& symbols, uint64_t address, uint64_t& end,
                       std::string& program) {
  for (const ElfSymbol& symbol : symbols) {
    if (!symbol.is_defined || symbol.value - address > value_of(Limit::ImageBytes)) continue;
    if (symbol.name == "_edata") program.resize(std::max<uint64_t>(program.size(), symbol.value - address));
    if (symbol.name == "_edata" || symbol.name == "_end") end = std::max(end, symbol.value);
  }
}

std::string write_metadata(std::string_view json, uint32_t pointer_size, uint64_t rest_size) {
  constexpr uint32_t kAuipcT0 = 0x297;
  constexpr uint32_t kJumpToT0 = 0x28067;
  const auto size = static_cast<uint32_t>(align_up(kMetadataHeaderSize + json.size(), kPageSize));
  std::string pages;
  append_integer(pages, kAuipcT0 | size);
  append_integer(pages, kJumpToT0);
  pages += kMetadataMagic;
  append_integer(pages, kMetadataVersion);
  append_integer(pages, pointer_size);
  append_integer(pages, size);
  append_integer(pages, static_cast<uint32_t>(json.size()));
  append_integer(pages, kVxbinHeaderSize + size + rest_size);
  pages += json;
  pages.resize(size);
  return pages;
}

}  // namespace

bool has_vxbin_header(Bytes start) {
  constexpr uint64_t kHighestAddress = uint64_t{1} << 48;
  constexpr uint64_t kLargestSpan = uint64_t{1} << 32;
  constexpr uint64_t kBlockSize = 64;
  if (start.size() < kVxbinHeaderSize + 4) return false;
  ByteReader in(start, "");
  const uint64_t first = in.u64("");
  const uint64_t end = in.u64("");
  // Vortex has no compressed instructions, so the first has the low bits of a 32-bit one.
  const uint32_t opcode = in.u32("") & 0x1f;
  const bool is_instruction = (opcode & 3) == 3 && opcode != 0x1f;
  return is_instruction && first % kBlockSize == 0 && first >= kPageSize && first < end &&
         end <= kHighestAddress && end - first <= kLargestSpan;
}

bool is_marked_vxbin(const ByteReader& in) {
  return has_metadata(in) || (has_vxbin_header(in.bytes()) && as_text(in.bytes()).ends_with(kFooterMagic));
}

bool looks_like_vxbin(const ByteReader& in) {
  if (is_marked_vxbin(in)) return true;
  if (!has_vxbin_header(in.bytes())) return false;
  ByteReader header = in;
  const uint64_t first = header.u64("vxbin first address");
  return in.size() - kVxbinHeaderSize <= header.u64("vxbin end address") - first;
}

Vxbin read_vxbin(const ByteReader& in) {
  ByteReader header = in;
  const uint64_t first = header.u64("vxbin first address");
  Vxbin vxbin{.end = header.u64("vxbin end address"), .size = in.size()};
  const uint64_t pages = has_metadata(in) ? read_metadata(in, vxbin) : 0;
  const ByteReader file = in.slice(0, vxbin.size, "the vxbin");
  const uint64_t loaded = read_footer(file, vxbin) - kVxbinHeaderSize;
  if (vxbin.end < first || loaded > vxbin.end - first || loaded <= pages) {
    in.fail(0, "the vxbin has {} bytes to load, which do not suit its addresses, {:#x} to {:#x}", loaded,
            first, vxbin.end);
  }
  vxbin.address = first + pages;
  vxbin.program = file.slice(kVxbinHeaderSize + pages, loaded - pages, "the program").bytes();
  for (const VxbinEntry& entry : vxbin.entries) {
    if (entry.address - vxbin.address >= vxbin.program.size())
      in.fail(kVxbinHeaderSize + loaded, "a kernel is said to be at {:#x}, outside the program",
              entry.address);
  }
  return vxbin;
}

void add_vxbin(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const Vxbin vxbin = read_vxbin(in);
  Image& image = out.add_image(ImageKind::Riscv, in.slice(0, vxbin.size, "the vxbin"), origin);
  if (vxbin.pointer_size != 0) image.target = riscv_target(vxbin.pointer_size);
}

void read_vxbin_section(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  constexpr uint64_t kAlignment = 16;
  for (uint64_t at = 0; at < in.size(); at = align_up(at + out.catalog().images.back().size, kAlignment)) {
    const ByteReader rest = in.tail(at, "a vxbin");
    if (!has_metadata(rest)) rest.fail(0, "expected a vxbin with metadata");
    out.begin_fatbin();
    add_vxbin(rest, origin, out);
  }
}

std::string write_bare_vxbin(uint64_t address, uint64_t end, std::string_view program) {
  std::string file;
  append_integer(file, address);
  append_integer(file, end);
  return file.append(program);
}

std::string write_vxbin(const ElfFile& elf, std::string_view metadata) {
  const ByteReader& in = elf.reader();
  if (elf.header().machine != EM_RISCV)
    in.fail(0, "a vxbin is made from RISC-V code, and this is other code");
  if (elf.header().type == ET_REL)
    in.fail(0, "a vxbin is made from a linked file, and this is an object file");
  auto [address, end] = find_span(elf);
  std::string program = load_program(elf, address);
  const std::vector<ElfSymbol> symbols = elf.read_symbols();
  const std::string footer = write_footer(symbols);
  if (!footer.empty()) extend_to_symbols(symbols, address, end, program);
  const uint32_t pointer_size = elf.header().is_64_bit ? 8 : 4;
  const std::string pages =
      metadata.empty() ? "" : write_metadata(metadata, pointer_size, program.size() + footer.size());
  if (!pages.empty() && pages.size() + kPageSize > address)
    in.fail(0, "the metadata needs {} bytes below the program, which is at {:#x}", pages.size(), address);
  return write_bare_vxbin(address - pages.size(), end, pages + program + footer);
}

}  // namespace kernspect
