#include "hip/driver/program_link.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "hip/driver/relocatable.hpp"

namespace kernspect::hip {
namespace {

Options relocatable(Options options) {
  options.is_relocatable = true;
  return options;
}

}  // namespace

std::string output_of(const Words& command) {
  std::string output = "a.out";
  for (size_t i = 1; i < command.size(); ++i) {
    if (command[i] == "-o" && i + 1 < command.size()) {
      output = command[++i];
    } else if (command[i] == "-Xlinker") {
      ++i;
    } else if (command[i].starts_with("-o")) {
      output = command[i].substr(2);
    }
  }
  return output;
}

// The first link shows which device code the program needs, as relocatable.hpp explains. If that is none, it
// is also the last.
void link_program(const Words& command, const std::string& stem, const Options& options,
                  const Toolchain& tools) {
  const std::string output = output_of(command);
  write_markers({}, stem + ".markers.o", tools);
  tools.run_command(command + Words{stem + ".markers.o"});
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(output, ignored)) return;
  try {
    const std::vector<DeviceUnit> units = read_carried_units(output, stem, tools);
    if (units.empty()) return;
    write_markers(units, stem + ".markers.o", tools);
    const std::string stub = DeviceLink(units, stem, relocatable(options), tools).compile_stub();
    tools.run_command(command + Words{stub, stem + ".markers.o"});
    tools.run_llvm("llvm-objcopy", {fmt::format("--remove-section={}", kRelocatableSection), "--", output});
  } catch (...) {
    std::filesystem::remove(output, ignored);
    throw;
  }
}

void link_module(const Words& inputs, const std::string& output, const std::string& stem,
                 const Options& options, const Toolchain& tools) {
  tools.link(Words{"-r", "--allow-multiple-definition", "-o", stem + ".all.o"} + inputs);
  const std::vector<DeviceUnit> units = read_carried_units(stem + ".all.o", stem, tools);
  if (units.empty()) {
    throw Error(
        ErrorCode::InvalidArgument, {},
        "there is no device code to link; name a source, or an object that was compiled with -fgpu-rdc");
  }
  write_file(output, {read_file(DeviceLink(units, stem, relocatable(options), tools).image()).bytes()});
}

}  // namespace kernspect::hip
