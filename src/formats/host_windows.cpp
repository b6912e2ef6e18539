// A Windows file as the host of GPU code. An object starts with a COFF header, which counts the sections. A
// DLL or a program has the same header behind a DOS stub and the mark "PE", and an optional header after it.
// An object of more than 65,279 sections has a longer header instead, which a GUID marks.
//
// A section's name has 8 bytes. In an object "/N" stands for a longer one in the table of strings, but the
// linker cuts it: .nv_fatbin becomes .nv_fatb.
#include <algorithm>

#include "base/text.hpp"
#include "formats/host_file.hpp"

namespace kernspect {
namespace {

constexpr uint64_t kCoffHeaderSize = 20;
constexpr uint64_t kSectionSize = 40;
constexpr uint64_t kBigHeaderSize = 56;
constexpr std::string_view kSpecialObject("\0\0\xff\xff", 4);
constexpr std::string_view kBigObjectId = "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8";

struct CoffHeader {
  uint32_t section_count = 0;
  uint64_t section_table = 0;
  uint64_t strings = 0;
  uint64_t optional_header = 0;
  bool is_library = false;
};

struct CoffSection {
  HostSection stored;
  uint32_t address = 0;
};

// Returns where the COFF header of a DLL or a program is, or nothing for any other file.
std::optional<uint64_t> find_image_header(std::string_view file) {
  constexpr uint64_t kPointer = 0x3c;
  if (!file.starts_with("MZ") || file.size() < kPointer + 4) return std::nullopt;
  const uint64_t mark = ByteReader(as_bytes(file.substr(kPointer)), "").u32("PE offset");
  return mark < file.size() && file.substr(mark).starts_with(std::string_view("PE\0\0", 4))
             ? std::optional(mark + 4)
             : std::nullopt;
}

// A COFF object has no magic number. So this looks for the code of a processor, no optional header, and a
// plausible name for the first section.
bool is_plain_object(std::string_view file) {
  const bool has_machine =
      file.starts_with("\x64\x86") || file.starts_with("\x64\xaa") || file.starts_with("\x4c\x01");
  if (!has_machine || file.size() < kCoffHeaderSize + kSectionSize || file[16] != 0 || file[17] != 0)
    return false;
  const std::string_view name = file.substr(kCoffHeaderSize, 8);
  return name[0] != 0 && is_plain_ascii(name.substr(0, name.find('\0')));
}

bool is_big_object(std::string_view file) {
  return file.starts_with(kSpecialObject) && file.size() >= kBigHeaderSize &&
         file.substr(12).starts_with(kBigObjectId);
}

CoffHeader read_coff_header(ByteReader in) {
  const std::string_view file = as_text(in.bytes());
  CoffHeader header;
  if (is_big_object(file)) {
    in.seek(44, "COFF header");
    header.section_count = in.u32("COFF section count");
    header.strings = in.u32("COFF symbol table");
    header.strings += uint64_t{in.u32("COFF symbol count")} * 20;
    header.section_table = kBigHeaderSize;
    return header;
  }
  constexpr uint16_t kLibraryFlag = 0x2000;
  in.seek(find_image_header(file).value_or(0), "COFF header");
  in.u16("COFF machine");
  header.section_count = in.u16("COFF section count");
  in.u32("COFF time");
  header.strings = in.u32("COFF symbol table");
  header.strings += uint64_t{in.u32("COFF symbol count")} * 18;
  const uint16_t optional_size = in.u16("COFF optional header size");
  header.is_library = (in.u16("COFF flags") & kLibraryFlag) != 0;
  if (optional_size != 0) header.optional_header = in.position();
  header.section_table = in.position() + optional_size;
  return header;
}

std::string_view short_text_at(const ByteReader& file, uint64_t offset, const char* field) {
  constexpr size_t kLongest = 256;
  const std::string_view text = as_text(file.tail(offset, field).bytes()).substr(0, kLongest);
  return text.substr(0, text.find('\0'));
}

CoffSection read_section_header(ByteReader& in, const ByteReader& file, const CoffHeader& header) {
  CoffSection section;
  std::string_view name = as_text(in.take(8, "section name"));
  name = name.substr(0, name.find('\0'));
  if (const std::optional<uint64_t> offset =
          name.starts_with('/') ? parse_unsigned(name.substr(1)) : std::nullopt)
    name = short_text_at(file, header.strings + *offset, "a section's name");
  section.stored.name = name.substr(0, name.find('$'));  // What follows only orders the parts of a section.
  const uint32_t loaded_size = in.u32("section size");
  section.address = in.u32("section address");
  section.stored.size = in.u32("section stored size");
  section.stored.offset = in.u32("section offset");
  in.skip(16, "section header");
  if (header.optional_header != 0) section.stored.size = std::min<uint64_t>(section.stored.size, loaded_size);
  if (section.stored.offset == 0) section.stored.size = 0;
  return section;
}

std::optional<uint64_t> offset_of(uint32_t address, const std::vector<CoffSection>& sections) {
  for (const CoffSection& section : sections) {
    if (address >= section.address && address - section.address < section.stored.size)
      return section.stored.offset + (address - section.address);
  }
  return std::nullopt;
}

std::vector<std::string_view> imported_libraries(const ByteReader& file, const CoffHeader& header,
                                                 const std::vector<CoffSection>& sections) {
  constexpr uint16_t kMagicOf64Bits = 0x20b;
  constexpr size_t kMostLibraries = 256;
  ByteReader optional = file.tail(header.optional_header, "the optional header");
  optional.seek(optional.u16("optional header magic") == kMagicOf64Bits ? 120 : 104, "the import directory");
  const std::optional<uint64_t> table = offset_of(optional.u32("import table address"), sections);
  std::vector<std::string_view> libraries;
  if (!table) return libraries;
  for (ByteReader in = file.tail(*table, "the import table"); libraries.size() < kMostLibraries;) {
    in.skip(12, "an import");
    const std::optional<uint64_t> name = offset_of(in.u32("an import's name"), sections);
    in.skip(4, "an import");
    if (!name) break;
    libraries.push_back(short_text_at(file, *name, "an import's name"));
  }
  return libraries;
}

}  // namespace

bool is_windows_file(std::string_view start) {
  return find_image_header(start) || is_plain_object(start) || start.starts_with(kSpecialObject);
}

HostFile describe_windows_file(const ByteReader& in) {
  HostFile host{.long_size = 4, .cuts_names = true};
  // Such an object is an import or awaits link-time compilation. It has no sections, so all of it is
  // searched.
  if (in.starts_with(kSpecialObject) && !is_big_object(as_text(in.bytes()))) return host;
  const CoffHeader header = read_coff_header(in);
  ByteReader table = in.slice(header.section_table, header.section_count * kSectionSize, "the section table");
  std::vector<CoffSection> sections;
  while (!table.at_end()) {
    const HostSection& section = sections.emplace_back(read_section_header(table, in, header)).stored;
    host.end = std::max(host.end, section.offset + section.size);
    if (section.size != 0 && !section.name.starts_with(".debug")) host.sections.push_back(section);
  }
  if (header.optional_header == 0) return host;
  host.format = header.is_library ? FileFormat::SharedLibrary : FileFormat::Executable;
  host.libraries = imported_libraries(in, header, sections);
  return host;
}

}  // namespace kernspect
