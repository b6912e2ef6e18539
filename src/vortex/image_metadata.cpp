#include "vortex/image_metadata.hpp"

#include <elf.h>
#include <cassert>

#include <algorithm>
#include <cstring>

#include "base/json.hpp"
#include "sidecar/described_kernels.hpp"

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

}  // namespace

bool has_our_runtime(const ElfFile& elf) {
  return std::ranges::any_of(elf.read_symbols(),
                             [](const ElfSymbol& symbol) { return symbol.name == "__kernspect_data"; });
}

std::string write_described_vxbin(const ElfFile& elf, std::span<const Kernel> kernels,
                                  const std::vector<std::string>& variables) {
  Json symbols = Json::object();
  for (const ElfSymbol& symbol : elf.read_symbols()) {
    const bool is_needed =
        symbol.name.starts_with(kRuntimePrefix) || std::ranges::count(variables, symbol.name) > 0;
    if (symbol.is_defined && is_needed) symbols[std::string(symbol.name)] = symbol.value;
  }
  const LoadingFacts moved = has_our_runtime(elf) ? find_absolute_addresses(elf) : LoadingFacts();
  const Json more = {{"symbols", symbols}, {"pointers", moved.pointers}, {"upper_parts", moved.upper_parts}};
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
    throw Error(ErrorCode::InvalidFormat, {}, "the image's metadata is damaged: {}", error.what());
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
