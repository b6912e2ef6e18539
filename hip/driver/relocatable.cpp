#include "hip/driver/relocatable.hpp"

#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "formats/elf.hpp"
#include "vortex/image_metadata.hpp"

namespace kernspect::hip {
namespace {

// A unit is a row of texts, each after its size in 8 bytes. The first is this, and the rest are listed where
// they are written.
constexpr std::string_view kUnitFormat = "kernspect " KERNSPECT_VERSION " relocatable device code 1";

constexpr std::string_view kMarkerPrefix = "__kernspect_device.";

struct DeviceSymbols {
  std::set<std::string> defined;
  std::set<std::string>
      unique;  // those of `defined` that no other file may define, since they are not inline
  std::set<std::string> used;
};

// Those that concern other files. Each line that llvm-nm prints is a name, a letter for its kind, and more.
DeviceSymbols symbols_of(const DeviceUnit& unit, const Toolchain& tools) {
  const std::set<std::string_view> hidden(unit.device.private_symbols.begin(),
                                          unit.device.private_symbols.end());
  const std::string listing = tools.ask_llvm("llvm-nm", {"--extern-only", "--portability", unit.bitcode});
  DeviceSymbols symbols;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 2 || words[1] == "w") continue;
    const std::string_view name = words[0];
    if (name.starts_with(kRuntimePrefix) || name.ends_with(kManagedSuffix) || hidden.contains(name)) continue;
    (words[1] == "U" ? symbols.used : symbols.defined).emplace(name);
    if (words[1] != "U" && words[1] != "W" && words[1] != "V") symbols.unique.emplace(name);
  }
  return symbols;
}

// LLVM's linker would refuse these too, but would name neither file.
void refuse_duplicates(std::span<const DeviceUnit> units, const Toolchain& tools) {
  std::map<std::string, const DeviceUnit*> owners;
  for (const DeviceUnit& unit : units) {
    for (const std::string& symbol : symbols_of(unit, tools).unique) {
      const DeviceUnit* owner = owners.try_emplace(symbol, &unit).first->second;
      if (owner == &unit) continue;
      if (owner->name == unit.name)
        throw Error(ErrorCode::ValidationFailed, {}, "'{}' is linked twice", unit.source);
      throw Error(
          ErrorCode::ValidationFailed, {},
          "'{}' is defined for the device in both '{}' and '{}'; keep one, or make it inline or static",
          source_name_of(symbol), owner->source, unit.source);
    }
  }
}

std::string marker_for(std::string_view symbol) {
  return quote_for_assembler(std::string(kMarkerPrefix) + std::string(symbol));
}

// The section is kept under --gc-sections, because the linker reports no undefined symbol in one that it
// drops.
std::string define_markers(const std::set<std::string>& symbols) {
  std::string source = ".section .data.rel.ro.kernspect_markers,\"awR\"\n.balign 8\n";
  for (const std::string& symbol : symbols)
    source += fmt::format(".weak {0}\n.hidden {0}\n{0}:\n", marker_for(symbol));
  return source;
}

void assemble(const std::string& source, const std::string& output, const Toolchain& tools) {
  write_file(output + ".s", {as_bytes(source), as_bytes(".section .note.GNU-stack,\"\",%progbits\n")});
  tools.compile({"-c", output + ".s", "-o", output});
}

std::string pack(const Words& texts) {
  std::string packed;
  for (const std::string& text : texts) {
    const uint64_t size = text.size();
    packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  }
  return packed;
}

std::string take_text(ByteReader& in) {
  return std::string(as_text(in.take(in.u64("the size of device code"), "device code")));
}

DeviceUnit unpack(ByteReader& in, const std::string& bitcode) {
  if (take_text(in) != kUnitFormat)
    throw Error(ErrorCode::InvalidFormat, {},
                "an object is from another version of kernspect-hipcc; compile it again");
  DeviceUnit unit{.bitcode = bitcode};
  unit.name = take_text(in);
  unit.source = take_text(in);
  unit.width = take_text(in) == "64" ? 64 : 32;
  unit.has_lanes_build = take_text(in) == "all lanes";
  unit.host = parse_survey(Blob::from_string(take_text(in)), unit.source);
  unit.device = parse_survey(Blob::from_string(take_text(in)), unit.source);
  write_file(bitcode, {as_bytes(take_text(in))});
  return unit;
}

}  // namespace

void write_carrier(const DeviceUnit& unit, const std::string& output, const Toolchain& tools) {
  const std::string packed = absolute_path(output + ".unit");
  write_file(packed,
             {as_bytes(pack({std::string(kUnitFormat), unit.name, unit.source, std::to_string(unit.width),
                             unit.has_lanes_build ? "all lanes" : "one lane", write_survey(unit.host),
                             write_survey(unit.device), std::string(read_file(unit.bitcode).text())}))});
  const DeviceSymbols symbols = symbols_of(unit, tools);
  std::string source = define_markers(symbols.defined) + fmt::format(".hidden {0}\n.quad {0}\n", kLinkGuard);
  for (const std::string& symbol : symbols.used) source += fmt::format(".globl {}\n", marker_for(symbol));
  source += fmt::format(".section {},\"R\",%progbits\n.incbin {}\n", kRelocatableSection,
                        quote_for_assembler(packed));
  assemble(source, output, tools);
}

std::vector<DeviceUnit> read_carried_units(const std::string& linked, const std::string& stem,
                                           const Toolchain& tools) {
  std::vector<DeviceUnit> units;
  if (read_start(linked, kElfMagic.size()) != kElfMagic) return units;
  const Blob content = read_file(linked, true);
  const ElfFile elf(ByteReader(content.bytes(), linked));
  for (const ElfSection& section : elf.sections()) {
    if (section.name != kRelocatableSection) continue;
    for (ByteReader in = elf.content(section); !in.at_end();)
      units.push_back(unpack(in, fmt::format("{}.{}.bc", stem, units.size() + 1)));
  }
  refuse_duplicates(units, tools);
  return units;
}

void write_markers(std::span<const DeviceUnit> units, const std::string& output, const Toolchain& tools) {
  std::set<std::string> used;
  for (const DeviceUnit& unit : units) used.merge(symbols_of(unit, tools).used);
  assemble(define_markers(used) + fmt::format(".globl {0}\n.hidden {0}\n{0}: .quad 0\n", kLinkGuard), output,
           tools);
}

}  // namespace kernspect::hip
