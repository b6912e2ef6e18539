// A code object is an ELF file with a note, owned by "AMDGPU", that holds a MessagePack map.
// Its `amdhsa.kernels` lists each kernel's resources and `.args`, where the arguments that the
// runtime appends have a `.value_kind` starting with "hidden_". The ELF ABI version is the code
// object's version less 2.
#include "formats/amdgpu.hpp"

#include <elf.h>

#include <unordered_map>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/amd_target.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

using Metadata = nlohmann::json;

constexpr uint32_t kMetadataNote = 32;
constexpr uint8_t kHsaAbi = 64;
constexpr uint32_t kOldestVersion = 4;
constexpr uint32_t kNewestVersion = 6;

// Refuses metadata that is nested too deeply. The JSON library's reader recurses, so this runs before it.
class DepthCheck : public Metadata::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }
  bool start_object(size_t) override { return ++depth_ <= kDeepest; }
  bool end_object() override { return --depth_ >= 0; }
  bool start_array(size_t) override { return ++depth_ <= kDeepest; }
  bool end_array() override { return --depth_ >= 0; }
  bool parse_error(size_t, const std::string&, const Metadata::exception&) override { return false; }

 private:
  static constexpr int kDeepest = 32;
  int depth_ = 0;
};

// One map of the note, whose values are checked as they are taken.
class MetadataEntry {
 public:
  MetadataEntry(const Metadata& map, const ByteReader& note) : map_(map), note_(note) {
    if (!map.is_object())
      note.fail(0, "expected a map in the AMDGPU metadata, but found {}", map.type_name());
  }

  std::optional<uint32_t> count(const char* key) const {
    const Metadata* value = find(key, Metadata::value_t::number_unsigned, "a whole number");
    if (value != nullptr && value->get<uint64_t>() > UINT32_MAX) fail(key, "below 2^32");
    return value != nullptr ? std::optional(value->get<uint32_t>()) : std::nullopt;
  }

  uint32_t required_count(const char* key) const {
    const std::optional<uint32_t> value = count(key);
    if (!value) fail(key, "present");
    return *value;
  }

  bool has(const char* key) const { return map_.contains(key); }

  bool is_set(const char* key) const { return has(key) && map_[key] != false && map_[key] != 0; }

  std::string text(const char* key) const {
    const Metadata* value = find(key, Metadata::value_t::string, "text");
    return value != nullptr ? value->get<std::string>() : "";
  }

  std::string required_text(const char* key) const {
    if (!map_.contains(key)) fail(key, "present");
    return text(key);
  }

  std::vector<MetadataEntry> entries(const char* key) const {
    std::vector<MetadataEntry> result;
    if (const Metadata* list = find(key, Metadata::value_t::array, "a list")) {
      for (const Metadata& item : *list) result.emplace_back(item, note_);
    }
    return result;
  }

  std::optional<Dim3> dims(const char* key) const {
    const Metadata* list = find(key, Metadata::value_t::array, "a list");
    if (list == nullptr) return std::nullopt;
    const auto fits = [](const Metadata& axis) {
      return axis.is_number_unsigned() && axis.get<uint64_t>() <= UINT32_MAX;
    };
    if (list->size() != 3 || !std::ranges::all_of(*list, fits)) fail(key, "three whole numbers below 2^32");
    return Dim3{(*list)[0].get<uint32_t>(), (*list)[1].get<uint32_t>(), (*list)[2].get<uint32_t>()};
  }

  [[noreturn]] void fail(const char* key, const char* expected) const {
    note_.fail(0, "{} in the AMDGPU metadata must be {}", key, expected);
  }

 private:
  const Metadata* find(const char* key, Metadata::value_t type, const char* expected) const {
    const auto found = map_.find(key);
    if (found == map_.end()) return nullptr;
    if (found->type() != type) fail(key, expected);
    return &*found;
  }

  const Metadata& map_;
  const ByteReader& note_;
};

// Returns each note that holds metadata. Linking relocatable objects can leave several.
std::vector<ByteReader> find_metadata_notes(const ElfFile& elf) {
  std::vector<ByteReader> notes;
  for (const ElfSegment& segment : elf.sections().empty() ? elf.read_segments() : std::vector<ElfSegment>()) {
    if (segment.type == PT_NOTE)
      notes.push_back(elf.reader().slice(segment.offset, segment.file_size, "notes"));
  }
  for (const ElfSection& section : elf.sections()) {
    if (section.type == SHT_NOTE) notes.push_back(elf.content(section));
  }
  std::vector<ByteReader> found;
  for (ByteReader in : notes) {
    while (!in.at_end()) {
      const uint32_t name_size = in.u32("note name size");
      const uint32_t size = in.u32("note size");
      const uint32_t type = in.u32("note type");
      const std::string_view owner = as_text(in.take(align_up(name_size, 4), "note name"));
      if (type == kMetadataNote && owner.starts_with("AMDGPU"))
        found.push_back(in.slice(in.position(), size, "the AMDGPU metadata"));
      in.skip(std::max<uint64_t>(size, std::min(align_up(size, 4), in.remaining())), "a note");
    }
  }
  return found;
}

Metadata parse_note(const ByteReader& note) {
  DepthCheck check;
  try {
    const std::string_view bytes = as_text(note.bytes());
    if (Metadata::sax_parse(bytes, &check, Metadata::input_format_t::msgpack))
      return Metadata::from_msgpack(bytes);
  } catch (const Metadata::exception& error) {
    note.fail(0, "the AMDGPU metadata cannot be read: {}", error.what());
  }
  note.fail(0, "the AMDGPU metadata is not MessagePack, is cut short, or is nested too deeply");
}

Parameter read_parameter(const MetadataEntry& entry) {
  const std::string kind = entry.required_text(".value_kind");
  Parameter parameter;
  parameter.offset = entry.required_count(".offset");
  parameter.size = entry.required_count(".size");
  parameter.is_hidden = kind.starts_with("hidden_");
  const std::string name = parameter.is_hidden ? kind : entry.text(".name");
  if (!name.empty()) parameter.name = {name, Source::Binary};
  if (kind == "global_buffer" || kind == "by_value")
    parameter.is_pointer = {kind == "global_buffer", Source::Binary};
  if (parameter.is_hidden && parameter.size != 8) parameter.is_pointer = {false, Source::Binary};
  const std::string access = entry.text(".actual_access");
  if (access == "read_only") parameter.direction = {Direction::In, Source::Binary};
  if (access == "write_only") parameter.direction = {Direction::Out, Source::Binary};
  return parameter;
}

Kernel read_kernel(const MetadataEntry& entry, const Target& target) {
  Kernel kernel{.name = entry.required_text(".name"),
                .kind = ImageKind::Amdgpu,
                .target = target,
                .layout_target = target};
  const uint32_t segment_size = entry.required_count(".kernarg_segment_size");
  uint64_t end = 0;
  for (const MetadataEntry& argument : entry.entries(".args")) {
    Parameter& parameter = kernel.parameters.emplace_back(read_parameter(argument));
    parameter.index = kernel.parameter_count++;
    if (parameter.offset < end) entry.fail(".args", "in order, and must not overlap");
    end = uint64_t{parameter.offset.value_or(0)} + parameter.size;
    if (end > segment_size) entry.fail(".args", "within .kernarg_segment_size");
  }
  // Hand-written code may give only the size of its arguments.
  kernel.has_signature = !kernel.parameters.empty() || segment_size == 0;
  kernel.param_bytes = kernel.has_signature ? static_cast<uint32_t>(end) : segment_size;
  kernel.registers = entry.count(".vgpr_count");
  kernel.shared_memory_static = entry.count(".group_segment_fixed_size");
  // With recursion the fixed size is only a part, and the runtime adds the rest.
  if (!entry.is_set(".uses_dynamic_stack")) kernel.local_memory = entry.count(".private_segment_fixed_size");
  if (const std::optional<uint32_t> most = entry.count(".max_flat_workgroup_size"))
    kernel.max_threads = Dim3{*most};
  kernel.req_threads = entry.dims(".reqd_workgroup_size");
  return kernel;
}

void add_symbol_facts(const ElfFile& elf, std::vector<Kernel>& kernels) {
  std::unordered_map<std::string_view, Kernel*> by_name;
  for (Kernel& kernel : kernels) by_name[kernel.name] = &kernel;
  for (const ElfSymbol& symbol : elf.read_symbols(elf.find_section(".symtab") ? SHT_SYMTAB : SHT_DYNSYM)) {
    const auto found = by_name.find(symbol.name);
    if (found == by_name.end() || symbol.type != STT_FUNC) continue;
    found->second->code_size = found->second->image_bytes = symbol.size;
    found->second->linkage = linkage_of(symbol);
  }
}

void check_version(const ElfFile& elf) {
  const uint32_t version = elf.header().abi_version + 2U;
  if (elf.header().os_abi != kHsaAbi)
    elf.reader().fail(EI_OSABI, "this AMD code is for a graphics driver, and has no compute kernels to read");
  if (version < kOldestVersion || version > kNewestVersion) {
    elf.reader().fail(EI_ABIVERSION,
                      "this is version {} of AMD's code objects; versions {} to {} can be read", version,
                      kOldestVersion, kNewestVersion);
  }
}

}  // namespace

std::optional<Target> find_amd_target(std::string_view name) {
  const size_t start = name.find("-gfx");
  return start == std::string_view::npos ? std::nullopt : parse_target(name.substr(start + 1));
}

std::optional<Target> read_amdgpu_target(const ElfFile& elf) {
  check_version(elf);
  // The loader goes by the header. Hand-written metadata often names no target at all.
  if (const std::optional<std::string> name = amd_target_in_flags(elf.header().flags))
    return Target{.name = *name};
  const std::vector<ByteReader> notes = find_metadata_notes(elf);
  if (notes.empty()) return std::nullopt;
  return find_amd_target(MetadataEntry(parse_note(notes.front()), notes.front()).text("amdhsa.target"));
}

// A managed variable NAME has two symbols. NAME is a pointer that the runtime sets, and NAME.managed has the
// variable's size.
std::vector<ModuleVariable> read_amdgpu_variables(const ByteReader& in) {
  constexpr std::string_view kManaged = ".managed";
  const ElfFile elf(in);
  std::map<std::string_view, ModuleVariable> by_name;
  for (const ElfSymbol& symbol : elf.read_symbols(elf.find_section(".symtab") ? SHT_SYMTAB : SHT_DYNSYM)) {
    if (symbol.type != STT_OBJECT || !symbol.is_defined || symbol.name.ends_with(".kd")) continue;
    if (!symbol.name.ends_with(kManaged)) {
      by_name.try_emplace(symbol.name, ModuleVariable{std::string(symbol.name), symbol.size});
      continue;
    }
    const std::string_view name = symbol.name.substr(0, symbol.name.size() - kManaged.size());
    by_name[name] = {.name = std::string(name), .size = symbol.size, .space = VariableSpace::Managed};
  }
  std::vector<ModuleVariable> variables;
  variables.reserve(by_name.size());
  for (auto& [name, variable] : by_name) variables.push_back(std::move(variable));
  return variables;
}

std::vector<Kernel> read_amdgpu_kernels(const ByteReader& in) {
  const ElfFile elf(in);
  if (elf.header().machine != EM_AMDGPU)
    in.fail(0, "expected an AMD code object, but this is other ELF code");
  const std::optional<Target> target = read_amdgpu_target(elf);
  const std::vector<ByteReader> notes = find_metadata_notes(elf);
  if (notes.empty()) in.fail(0, "this AMD code object has no metadata note, so its kernels are unknown");
  if (!target)
    in.fail(0, "this AMD code object is for the unknown processor {:#x}", elf.header().flags & 0xff);
  std::vector<Kernel> kernels;
  for (const ByteReader& note : notes) {
    const Metadata metadata = parse_note(note);
    const MetadataEntry root(metadata, note);
    for (const MetadataEntry& entry : root.entries("amdhsa.kernels"))
      kernels.push_back(read_kernel(entry, *target));
  }
  for (Kernel& kernel : kernels) kernel.is_provisional = elf.header().type == ET_REL;
  add_symbol_facts(elf, kernels);
  return kernels;
}

}  // namespace kernspect
