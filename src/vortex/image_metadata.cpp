#include "vortex/image_metadata.hpp"

#include <elf.h>
#include <cassert>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/json.hpp"
#include "formats/riscv_elf.hpp"
#include "model/cpp_name.hpp"
#include "sidecar/described_kernels.hpp"
#include "vortex/layout_json.hpp"

namespace kernspect {
namespace {

// Debian's C library for RV32 uses absolute addresses, so an image cannot be position-independent. The
// relocations that are passed over here are relative, or the low 12 bits, which moving by pages keeps.
LoadingFacts find_absolute_addresses(const ElfFile& elf) {
  const std::vector<ElfSymbol> symbols = elf.read_symbols();
  const bool is_wide = elf.header().is_64_bit;
  LoadingFacts facts;
  for (const ElfSection& section : elf.sections()) {
    if (section.type != SHT_RELA || section.info >= elf.sections().size()) continue;
    if ((elf.sections()[section.info].flags & SHF_ALLOC) == 0) continue;
    for (const ElfRelocation& relocation : read_relocations(elf.content(section), is_wide)) {
      if (relocation.type == R_RISCV_GOT_HI20 || (relocation.type == R_RISCV_32 && is_wide))
        elf.reader().fail(section.offset, "a relocation of type {} cannot be moved", relocation.type);
      if (relocation.symbol >= symbols.size())
        elf.reader().fail(section.offset, "a relocation has no symbol");
      const ElfSymbol& symbol = symbols[relocation.symbol];
      if (!symbol.is_defined || symbol.section == SHN_ABS) continue;
      if (relocation.type == (is_wide ? R_RISCV_64 : R_RISCV_32)) facts.pointers.push_back(relocation.offset);
      if (relocation.type == R_RISCV_HI20) facts.upper_parts.push_back(relocation.offset);
    }
  }
  return facts;
}

constexpr const char* kHostViewKey = "host_view";

[[noreturn]] void report_damage(const Json::exception& error) {
  throw Error(ErrorCode::InvalidFormat, {}, "the image's metadata is damaged: {}", error.what());
}

Json find_host_view(std::string_view metadata) {
  try {
    return metadata.empty() ? Json::object() : Json::parse(metadata).value(kHostViewKey, Json::object());
  } catch (const Json::exception& error) {
    report_damage(error);
  }
}

HostView read_view(const Json& view) {
  const std::string place = "the image's metadata";
  try {
    HostView result{.kernels = view.value("kernels", std::map<std::string, std::string>())};
    for (const Json& entry : view.value("variables", Json::array())) {
      result.variables.push_back({entry.at("symbol"), entry.at("host_symbol"),
                                  read_layout(entry.at("layout"), place),
                                  read_layout(entry.at("host"), place)});
    }
    return result;
  } catch (const Json::exception& error) {
    report_damage(error);
  }
}

Json find_needed_symbols(const ElfFile& elf, const HostView& view) {
  const std::vector<ElfSymbol> all = elf.read_symbols();
  std::set<std::string_view> needed;
  for (const StubVariable& variable : view.variables) needed.insert(variable.name);
  for (const ElfSymbol& symbol : all) {
    if (symbol.name.ends_with(kManagedSuffix))
      needed.insert({symbol.name, symbol.name.substr(0, symbol.name.size() - kManagedSuffix.size())});
  }
  Json symbols = Json::object();
  for (const ElfSymbol& symbol : all) {
    if (symbol.is_defined && (symbol.name.starts_with(kRuntimePrefix) || needed.contains(symbol.name)))
      symbols[std::string(symbol.name)] = symbol.value;
  }
  return symbols;
}

}  // namespace

// Where files are linked, what is private to one has a suffix after a dot.
std::string source_name_of(const std::string& symbol) {
  const std::string bare = symbol.substr(0, symbol.find('.'));
  return demangle_data_name(bare).value_or(bare);
}

std::string write_image_metadata(std::span<const Kernel> kernels, const StubRequest& bound) {
  Json view = {{"kernels", Json::object()}, {"variables", Json::array()}};
  for (const StubKernel& each : bound.kernels) view["kernels"][each.host_name] = each.kernel.name;
  for (const StubVariable& variable : bound.variables) {
    view["variables"].push_back({{"symbol", variable.name},
                                 {"host_symbol", variable.host_name},
                                 {"layout", describe_field(variable.layout)},
                                 {"host", describe_field(variable.host_layout)}});
  }
  return write_described_kernels(kernels, dump({{kHostViewKey, view}}));
}

HostView read_host_view(const Vxbin& vxbin) {
  return read_view(find_host_view(vxbin.metadata));
}

bool has_our_runtime(const ElfFile& elf) {
  return std::ranges::any_of(elf.read_symbols(),
                             [](const ElfSymbol& symbol) { return symbol.name == "__kernspect_data"; });
}

std::string write_described_vxbin(const ElfFile& elf, std::span<const Kernel> kernels) {
  const ElfSection* section = elf.find_section(kMetadataSection);
  const Json view = find_host_view(section != nullptr ? as_text(elf.content(*section).bytes()) : "");
  const Json symbols = find_needed_symbols(elf, read_view(view));
  const LoadingFacts moved = has_our_runtime(elf) ? find_absolute_addresses(elf) : LoadingFacts();
  Json more = {{"symbols", symbols}, {"pointers", moved.pointers}, {"upper_parts", moved.upper_parts}};
  if (!view.empty()) more[kHostViewKey] = view;
  return write_vxbin(elf, write_described_kernels(kernels, dump(more)));
}

LoadingFacts read_loading_facts(const Vxbin& vxbin) {
  if (vxbin.metadata.empty()) return {};
  try {
    // The JSON library would cast any number to an address, so the others become what it refuses.
    const auto spoil = [](int, nlohmann::json::parse_event_t, nlohmann::json& value) {
      if (value.is_number() && !value.is_number_unsigned()) value = nullptr;
      return true;
    };
    const nlohmann::json metadata = nlohmann::json::parse(vxbin.metadata, spoil);
    return {metadata.value("symbols", std::map<std::string, uint64_t>()),
            metadata.value("pointers", std::vector<uint64_t>()),
            metadata.value("upper_parts", std::vector<uint64_t>())};
  } catch (const nlohmann::json::exception& error) {
    report_damage(error);
  }
}

std::string relocate(const Vxbin& vxbin, const LoadingFacts& facts, uint64_t shift) {
  assert(shift % 4096 == 0);
  std::string memory(as_text(vxbin.program));
  memory.resize(vxbin.end - vxbin.address);
  const ByteReader in(as_bytes(memory), "the image");
  const auto move = [&](uint64_t address, uint32_t size) {
    char* place = &memory[in.slice(address - vxbin.address, size, "an address to move").base()];
    uint64_t value = 0;
    std::memcpy(&value, place, size);
    value += shift;
    std::memcpy(place, &value, size);
  };
  for (const uint64_t address : facts.pointers) move(address, vxbin.pointer_size);
  for (const uint64_t address : facts.upper_parts) move(address, sizeof(uint32_t));
  return memory;
}

}  // namespace kernspect
