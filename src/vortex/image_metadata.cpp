#include "vortex/image_metadata.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "sidecar/described_kernels.hpp"

namespace kernspect {

bool has_our_runtime(const ElfFile& elf) {
  return std::ranges::any_of(
      elf.read_symbols(), [](const ElfSymbol& symbol) { return symbol.name == "__kernspect_thread_index"; });
}

std::string write_described_vxbin(const ElfFile& elf, std::span<const Kernel> kernels,
                                  const std::vector<std::string>& variables) {
  Json symbols = Json::object();
  for (const ElfSymbol& symbol : elf.read_symbols()) {
    const bool is_needed =
        symbol.name.starts_with(kRuntimePrefix) || std::ranges::count(variables, symbol.name) > 0;
    if (symbol.is_defined && is_needed) symbols[std::string(symbol.name)] = symbol.value;
  }
  return write_vxbin(elf, write_described_kernels(kernels, dump({{"symbols", symbols}})));
}

std::map<std::string, uint64_t> read_image_symbols(const Vxbin& vxbin) {
  if (vxbin.metadata.empty()) return {};
  try {
    return nlohmann::json::parse(vxbin.metadata).value("symbols", std::map<std::string, uint64_t>());
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorCode::InvalidFormat, {}, "the image's metadata is damaged: {}", error.what());
  }
}

}  // namespace kernspect
