#include "hip/driver/device_link.hpp"

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "formats/riscv_elf.hpp"
#include "hip/driver/device_build.hpp"
#include "model/source_kernel.hpp"
#include "vortex/image_metadata.hpp"

namespace kernspect::hip {
namespace {

// The objects say what they were compiled for, so the command that links them need not.
Options options_for(std::span<const DeviceUnit> units, Options options) {
  const DeviceUnit& first = units.front();
  for (const DeviceUnit& unit : units) {
    options.has_lanes_build &= unit.has_lanes_build;
    if (unit.width == first.width) continue;
    throw Error(ErrorCode::ValidationFailed, {},
                "'{}' was compiled for rv{}, but '{}' for rv{}; give every file the same --arch",
                first.source, first.width, unit.source, unit.width);
  }
  options.width = first.width;
  return options;
}

void rename_in_survey(Survey& survey, const Words& symbols, const std::string& suffix) {
  const std::set<std::string> renamed(symbols.begin(), symbols.end());
  const auto rename = [&](std::string& symbol) { symbol += renamed.contains(symbol) ? suffix : ""; };
  for (Kernel& kernel : survey.kernels) rename(kernel.name);
  for (Variable& variable : survey.variables) rename(variable.symbol);
  for (Binding& binding : survey.bindings) rename(binding.device);
}

}  // namespace

void report_problems(const Diagnostics& problems) {
  for (const Diagnostic& problem : problems) {
    fmt::print(stderr, "{}{}\n", problem.place.file.empty() ? "kernspect-hipcc: " : "",
               printable_lines(to_string(problem)));
  }
  if (first_error(problems) != nullptr) throw ToolFailed();
}

DeviceLink::DeviceLink(std::vector<DeviceUnit> units, std::string stem, const Options& options,
                       const Toolchain& tools)
    : stem_(std::move(stem)), options_(options_for(units, options)), tools_(tools, options_) {
  separate_private_symbols(units);
  for (const DeviceUnit& unit : units) add(unit);
  add_host_layouts(stub_, kernels_);
  assemble_metadata();
  link(units);
}

// Only a symbol that several files have is renamed, so most keep the names that a user would look for.
void DeviceLink::separate_private_symbols(std::vector<DeviceUnit>& units) const {
  std::map<std::string, size_t> owners;
  for (const DeviceUnit& unit : units) {
    for (const std::string& symbol : unit.device.private_symbols) ++owners[symbol];
  }
  for (size_t i = 0; i < units.size(); ++i) {
    DeviceUnit& unit = units[i];
    Words clashing = unit.device.private_symbols;
    std::erase_if(clashing, [&owners](const std::string& symbol) { return owners[symbol] == 1; });
    if (clashing.empty()) continue;
    const std::string suffix = fmt::format(".file{}", i + 1);
    const std::string renamed = path(fmt::format("{}.renamed.bc", i + 1));
    Words words = {"-load-pass-plugin=" + tools_.resource("pass.so"),
                   "-passes=kernspect-rename",
                   "-kernspect-suffix=" + suffix,
                   unit.bitcode,
                   "-o",
                   renamed};
    for (const std::string& symbol : clashing) words.push_back("-kernspect-private=" + symbol);
    tools_.run_llvm("opt", words);
    unit.bitcode = renamed;
    rename_in_survey(unit.device, clashing, suffix);
  }
}

// Several files may instantiate one template. The image has it once, and each file's stub registers it.
void DeviceLink::add(const DeviceUnit& unit) {
  std::set<std::string> known;
  for (const Kernel& kernel : kernels_) known.insert(kernel.name);
  for (const Kernel& kernel : unit.device.kernels) {
    if (!known.contains(kernel.name)) kernels_.push_back(kernel);
  }
  StubRequest bound = bind_for_stub(unit.host, unit.device, unit.device.bindings);
  for (StubKernel& kernel : bound.kernels) stub_.kernels.emplace_back(std::move(kernel)).unit = unit.name;
  for (StubVariable& variable : bound.variables)
    stub_.variables.emplace_back(std::move(variable)).unit = unit.name;
}

void DeviceLink::assemble_metadata() const {
  write_file(path("metadata.json"), {as_bytes(write_image_metadata(kernels_, stub_))});
  write_file(path("metadata.s"),
             {as_bytes(fmt::format(".section {},\"\",@progbits\n.incbin {}\n", kMetadataSection,
                                   quote_for_assembler(absolute_path(path("metadata.json")))))});
  tools_.compile(tools_.device_target() + Words{"-c", path("metadata.s"), "-o", path("metadata.o")});
}

void DeviceLink::link(std::span<const DeviceUnit> units) const {
  Words bitcode;
  std::set<std::string> dynamic_shared;
  for (const DeviceUnit& unit : units) {
    bitcode.push_back(unit.bitcode);
    dynamic_shared.insert(unit.device.dynamic_shared.begin(), unit.device.dynamic_shared.end());
  }
  const DeviceBuild build{bitcode, {dynamic_shared.begin(), dynamic_shared.end()}, stem_};
  compile_device_code(build, options_, tools_);
  try {
    link_image(build, {path("metadata.o")}, options_, tools_);
  } catch (const UndefinedSymbol&) {
    if (!options_.is_relocatable) {
      throw Error(ErrorCode::ValidationFailed, {units.front().source},
                  "this file does not define that for the device; to use the device code of other files, "
                  "compile each file with -fgpu-rdc");
    }
    throw Error(ErrorCode::ValidationFailed, {},
                "no file or library of this link defines that for the device; its file must be compiled with "
                "-fgpu-rdc too, and a library must come after the files that use it");
  }
}

std::string DeviceLink::compile_stub() {
  const Blob content = read_file(image());
  const std::string name = image();
  stub_.is_for_hipcc = true;
  stub_.image_path = absolute_path(path("vxbin"));
  write_file(stub_.image_path,
             {as_bytes(write_described_vxbin(ElfFile(ByteReader(content.bytes(), name)), kernels_))});
  Diagnostics warnings;
  write_file(path("stub.cpp"), {as_bytes(write_stub(stub_, warnings))});
  report_problems(warnings);
  tools_.compile({"-fPIC", "-c", path("stub.cpp"), "-o", path("stub.o")});
  return path("stub.o");
}

}  // namespace kernspect::hip
