// A cubin is an ELF file. A kernel K is a defined function symbol with the entry bit, and its facts
// are spread over sections named after it: attribute records in .nv.info.K, code in .text.K, and
// shared memory as the size of .nv.shared.K. Records in plain .nv.info name a function by symbol
// index. From sm_100 on, all of this is repeated under .nv.merc.*, so only whole names may match.
//
// Cubins record each parameter's offset and size, but never a scalar's type.
#include "formats/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "formats/cubin_target.hpp"
#include "formats/nv_info.hpp"

namespace kernspect {
namespace {

constexpr uint8_t kEntryBit = 0x10;  // in st_other
constexpr uint64_t kReservedSharedBytes = 1024;

// The state spaces that a parameter's record may point into.
constexpr uint8_t kLocalSpace = 1;
constexpr uint8_t kSharedSpace = 2;

// NVIDIA's EIATTR ids.
enum Attribute : uint8_t {
  kMaxThreads = 0x05,
  kRequiredThreads = 0x10,
  kMinStackSize = 0x12,
  kParameter = 0x17,
  kParameterBytes = 0x19,
  kRegisterCap = 0x1b,
  kRegisterCount = 0x2f,
  kClusterDims = 0x3d,
  kExplicitCluster = 0x3e,
  kMaxClusterRank = 0x3f,
  kLargeParameter = 0x45,  // replaces kParameter once a kernel's parameters exceed 4,352 bytes
  kBarrierCount = 0x4c,
  kBlocksAreClusters = 0x5b,
};

// What a cubin says about one function, before we know that it is a kernel.
struct FunctionParts {
  const ElfSection* info = nullptr;
  const ElfSection* text = nullptr;
  uint64_t shared = 0;
  uint64_t local = 0;
  std::map<uint32_t, uint64_t> constant_banks;
};

struct Usage {
  std::optional<uint32_t> registers;
  std::optional<uint32_t> stack;
};

using PartsByName = std::unordered_map<std::string_view, FunctionParts>;

PartsByName group_sections(const ElfFile& elf) {
  PartsByName parts;
  for (const ElfSection& section : elf.sections()) {
    std::string_view rest = section.name;
    const auto strip = [&rest](std::string_view prefix) {
      const bool found = rest.starts_with(prefix);
      if (found) rest.remove_prefix(prefix.size());
      return found;
    };
    if (strip(".nv.info.")) {
      parts[rest].info = &section;
    } else if (strip(".text.")) {
      parts[rest].text = &section;
    } else if (strip(".nv.shared.")) {  // its type varies, so the name is the only guide
      parts[rest].shared = section.size;
    } else if (strip(".nv.local.")) {
      parts[rest].local = section.size;
    } else if (strip(".nv.constant")) {
      const size_t dot = rest.find('.');
      const std::optional<uint64_t> bank = parse_unsigned(rest.substr(0, dot));
      if (!bank || dot == std::string_view::npos) continue;
      parts[rest.substr(dot + 1)].constant_banks[static_cast<uint32_t>(*bank)] = section.size;
    }
  }
  return parts;
}

std::unordered_map<uint32_t, Usage> read_usage(const ElfFile& elf) {
  std::unordered_map<uint32_t, Usage> usage;
  const ElfSection* section = elf.find_section(".nv.info");
  if (section == nullptr) return usage;
  for (ByteReader in = elf.content(*section); !in.at_end();) {
    NvRecord record = read_nv_record(in);
    if (record.id != kRegisterCount && record.id != kMinStackSize) continue;
    Usage& function = usage[record.payload.u32("attribute symbol")];
    const uint32_t value = record.payload.u32("attribute value");
    if (record.id == kRegisterCount) function.registers = value;
    if (record.id == kMinStackSize && value != UINT32_MAX) function.stack = value;  // recursion has no bound
  }
  return usage;
}

Dim3 read_dims(ByteReader in) {
  return {in.u32("x dimension"), in.u32("y dimension"), in.u32("z dimension")};
}

// A parameter as its attribute record has it. That is all that a listing needs, in a twentieth of the memory
// of a Parameter.
struct ParameterRecord {
  uint16_t index = 0;
  uint16_t offset = 0;
  uint16_t size = 0;
  uint8_t space = 0;  // 0 unless the PTX said `.ptr`
  uint8_t log2_alignment = 0;

  // Returns false for a texture, a surface or a sampler, which has no place in the argument block.
  bool takes_room() const { return size != 0 || offset != UINT16_MAX; }
};

ParameterRecord read_parameter(NvRecord& record) {
  ParameterRecord parameter;
  record.payload.u32("parameter record");
  parameter.index = record.payload.u16("parameter ordinal");
  parameter.offset = record.payload.u16("parameter offset");
  const uint32_t word = record.payload.u32("parameter size");
  const bool is_large = record.id == kLargeParameter;
  parameter.size = static_cast<uint16_t>(is_large ? word : word >> 18);
  parameter.space = static_cast<uint8_t>(is_large ? word >> 24 : word >> 8 & 15);
  parameter.log2_alignment = static_cast<uint8_t>(is_large ? word >> 16 : word);
  return parameter;
}

void add_parameter(const ParameterRecord& record, Kernel& kernel) {
  Parameter& parameter = kernel.parameters.emplace_back();
  parameter.index = record.index;
  if (record.takes_room()) parameter.offset = record.offset;
  parameter.size = record.size;
  if (record.space != 0 && record.takes_room()) {
    parameter.is_pointer = {true, Source::Binary};
    if (record.space == kLocalSpace || record.space == kSharedSpace)
      parameter.is_shared_offset = {true, Source::Binary};
    // Compilers write `.align 1` when they promise nothing.
    if (record.log2_alignment > 0 && record.log2_alignment < 32)
      parameter.alignment = {1U << record.log2_alignment, Source::Binary};
  } else if (parameter.size != kernel.pointer_size) {
    parameter.is_pointer = {false, Source::Binary};
  }
}

// Sorts the records, which come last to first, and throws if one is missing or two overlap.
void order_parameters(std::vector<ParameterRecord>& parameters, uint32_t declared_bytes,
                      const ByteReader& records, Kernel& kernel) {
  std::ranges::reverse(parameters);
  std::ranges::sort(parameters, {}, &ParameterRecord::index);
  uint32_t end = 0;
  for (uint32_t i = 0; i < parameters.size(); ++i) {
    const ParameterRecord& parameter = parameters[i];
    if (parameter.index != i) records.fail(0, "kernel '{}' lacks or repeats parameter {}", kernel.name, i);
    if (!parameter.takes_room()) continue;
    if (parameter.offset < end)
      records.fail(0, "parameter {} of kernel '{}' overlaps the one before it", i, kernel.name);
    end = uint32_t{parameter.offset} + parameter.size;
  }
  if (end != declared_bytes) {
    records.fail(0, "the parameters of kernel '{}' end at byte {}, but their total is said to be {}",
                 kernel.name, end, declared_bytes);
  }
  kernel.param_bytes = end;
  kernel.parameter_count = static_cast<uint32_t>(parameters.size());
}

std::vector<ParameterRecord> read_attributes(ByteReader in, Kernel& kernel) {
  constexpr uint16_t kNoCap = 255;
  constexpr size_t kUsualCount = 32;
  std::vector<ParameterRecord> parameters;
  parameters.reserve(kUsualCount);
  uint32_t declared_bytes = 0;
  while (!in.at_end()) {
    NvRecord record = read_nv_record(in);
    switch (record.id) {
      case kParameter:
      case kLargeParameter: parameters.push_back(read_parameter(record)); break;
      case kParameterBytes: declared_bytes = record.value; break;
      case kMaxThreads: kernel.max_threads = read_dims(record.payload); break;
      case kRequiredThreads: kernel.req_threads = read_dims(record.payload); break;
      case kClusterDims: kernel.cluster_dims = read_dims(record.payload); break;
      case kExplicitCluster: kernel.explicit_cluster = true; break;
      case kBlocksAreClusters: kernel.blocks_are_clusters = true; break;
      case kMaxClusterRank: kernel.max_cluster_rank = record.payload.u32("cluster rank"); break;
      case kBarrierCount: kernel.barriers = record.value; break;
      case kRegisterCap:
        if (record.value != kNoCap) kernel.max_registers = record.value;
        break;
      default: break;
    }
  }
  order_parameters(parameters, declared_bytes, in, kernel);
  return parameters;
}

void set_resources(Kernel& kernel, const FunctionParts& parts, const Usage& usage) {
  // Before sm_90 the code section has a count too. It can be stale, so it is only a fallback.
  kernel.registers = usage.registers;
  const uint32_t section_registers = parts.text->info >> 24;
  if (!kernel.registers && section_registers != 0) kernel.registers = section_registers;
  if (!kernel.barriers) kernel.barriers = parts.text->flags >> 20 & 0x7f;

  // From sm_90 on, linking puts the system's reserved bytes at the front of the section.
  const bool reserves = !kernel.is_provisional && kernel.target.number >= 90;
  const uint64_t reserved = reserves && parts.shared >= kReservedSharedBytes ? kReservedSharedBytes : 0;
  kernel.shared_memory_reserved = reserved;
  kernel.shared_memory_static = parts.shared - reserved;

  if (usage.stack) kernel.local_memory = parts.local + *usage.stack;
  kernel.constant_banks = parts.constant_banks;
  kernel.code_size = parts.text->size;
  kernel.image_bytes = parts.text->size + parts.info->size;
  for (const auto& [bank, size] : parts.constant_banks) kernel.image_bytes += size;
}

// Returns a Kernel with only the facts that all kernels of the cubin share.
Kernel common_facts(const ElfFile& elf) {
  const CubinTarget targets = read_cubin_target(elf);
  const ElfSection* constants = elf.find_section(".nv.constant3");
  Kernel kernel;
  kernel.kind = ImageKind::Cubin;
  kernel.target = kernel.layout_target = targets.target;
  kernel.source_target = targets.source;
  kernel.toolkit_major = targets.toolkit_major;
  kernel.pointer_size = elf.header().is_64_bit ? 8 : 4;
  kernel.is_provisional = elf.header().type == ET_REL;
  kernel.constant_memory = constants != nullptr ? constants->size : 0;
  return kernel;
}

bool is_kernel(const ElfSymbol& symbol) {
  // `extern __global__` gives an undefined symbol with the entry bit.
  return symbol.type == STT_FUNC && (symbol.other & kEntryBit) != 0 && symbol.is_defined;
}

}  // namespace

std::vector<Kernel> read_cubin_kernels(const ByteReader& in, const NeedsParameters& needs_parameters) {
  const ElfFile elf(in);
  const Kernel common = common_facts(elf);
  const std::vector<ElfSymbol> symbols = elf.read_symbols();
  if (symbols.empty()) in.fail(elf.header().section_table, "the cubin has no symbol table");
  PartsByName parts = group_sections(elf);
  std::unordered_map<uint32_t, Usage> usage = read_usage(elf);

  std::vector<Kernel> kernels;
  kernels.reserve(std::min<size_t>(std::ranges::count_if(symbols, is_kernel), elf.sections().size()));
  uint64_t claimed = 0;
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    const ElfSymbol& symbol = symbols[index];
    if (!is_kernel(symbol)) continue;
    const FunctionParts& own = parts[symbol.name];
    if (own.info == nullptr || own.text == nullptr) {
      in.fail(elf.header().section_table, "kernel '{}' has no {} section", symbol.name,
              own.info == nullptr ? ".nv.info" : ".text");
    }
    Kernel& kernel = kernels.emplace_back(common);
    kernel.name = symbol.name;
    kernel.linkage = linkage_of(symbol);
    const ByteReader attributes = elf.content(*own.info);
    // Kernels that shared their records could make a small file describe countless parameters.
    if ((claimed += kernel.name.size() + attributes.size()) > in.size())
      attributes.fail(0, "kernel '{}' shares its name or its attributes with others", kernel.name);
    const std::vector<ParameterRecord> parameters = read_attributes(attributes, kernel);
    if (!needs_parameters || needs_parameters(kernel.name)) {
      kernel.parameters.reserve(parameters.size());
      for (const ParameterRecord& parameter : parameters) add_parameter(parameter, kernel);
    }
    set_resources(kernel, own, usage[index]);
  }
  return kernels;
}

}  // namespace kernspect
