#include "hip/driver/device_build.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "hip/device/protocol.hpp"
#include "hip/driver/branch_check.hpp"
#include "model/source_kernel.hpp"

namespace kernspect::hip {
namespace {

struct LanesBuild {
  std::string kernel;
  std::string refusal;
};

Words back_end_flags() {
  return {"-O2",      "-Xclang",    "-disable-llvm-passes", "-mcmodel=medany",
          "-fno-pic", "-mno-relax", "-ffunction-sections"};
}

// The back end must neither copy the instructions that bracket a branch, nor make two branches of one.
Words lanes_flags() {
  Words flags = {"-Xclang", "-no-integrated-as"};
  for (const char* option : {"-disable-tail-duplicate", "-disable-early-taildup", "-tail-dup-placement=false",
                             "-enable-tail-merge=false", "-jump-is-expensive", "-disable-cgp-select2branch"})
    flags = flags + Words{"-mllvm", option};
  return flags;
}

std::vector<LanesBuild> read_lanes_report(const std::string& path) {
  const Blob content = read_file(path);
  std::vector<LanesBuild> builds;
  for (const std::string_view line : split(content.text(), '\n')) {
    const size_t tab = line.rfind('\t');
    if (tab != std::string_view::npos)
      builds.push_back({std::string(line.substr(0, tab)), std::string(line.substr(tab + 1))});
  }
  return builds;
}

void link_builds(const DeviceBuild& build, Words words, const std::vector<LanesBuild>& lanes,
                 const Toolchain& tools) {
  for (const LanesBuild& each : lanes) {
    if (each.refusal.empty()) words.push_back(fmt::format("--undefined={}{}", kLanesPrefix, each.kernel));
  }
  tools.link(words + tools.device_libraries() + Words{"-o", build.path("elf")});
}

// Returns true if it had to refuse any.
bool check_lanes_builds(const std::string& path, std::vector<LanesBuild>& lanes) {
  const Blob content = read_file(path);
  const std::map<size_t, std::string> hazards = find_lane_hazards(ElfFile(ByteReader(content.bytes(), path)));
  for (const auto& [kernel, hazard] : hazards) lanes.at(kernel).refusal = hazard;
  return !hazards.empty();
}

void report(const std::vector<LanesBuild>& lanes) {
  for (const LanesBuild& each : lanes) {
    fmt::print(stderr, "kernspect-hipcc: kernel '{}' runs on {}{}\n",
               printable(describe_named_kernel(each.kernel, {}).display_name()),
               each.refusal.empty() ? "all lanes" : "one lane: ", printable(each.refusal));
  }
}

}  // namespace

// The passes need code that may be optimised, and has not been yet.
Words device_code_flags() {
  return back_end_flags() + Words{"-emit-llvm",
                                  "-Wno-atomic-alignment",
                                  "-ftrap-function=__kernspect_trap",
                                  "-finstrument-function-entry-bare",
                                  "-g",
                                  "-fstandalone-debug"};
}

void compile_device_code(const DeviceBuild& build, const Options& options, const Toolchain& tools) {
  std::string whole = build.bitcode.front();
  if (build.bitcode.size() > 1) {
    whole = build.path("whole.bc");
    tools.run_llvm("llvm-link", build.bitcode + Words{"-o", whole});
  }
  Words words = {"-load-pass-plugin=" + tools.resource("lower.so"), "-passes=kernspect-lower",
                 "-kernspect-library=" + tools.resource(fmt::format("rv{}/inlined.bc", options.width))};
  for (const std::string& symbol : build.dynamic_shared)
    words.push_back("-kernspect-dynamic-shared=" + symbol);
  if (options.has_lanes_build) words.push_back("-kernspect-lanes=" + build.path("lanes.bc"));
  tools.run_llvm("opt", words + Words{whole, "-o", build.path("one-lane.bc")});
  tools.compile(tools.device_target() + back_end_flags() +
                Words{"-c", build.path("one-lane.bc"), "-o", build.path("device.o")});
  if (!options.has_lanes_build) return;

  // The lanes build goes through the assembler as text, because it defines a macro for every call.
  const Words target = tools.device_target("_zicond");
  tools.compile(target + back_end_flags() + lanes_flags() +
                Words{"-S", build.path("lanes.bc"), "-o", build.path("lanes.s")});
  tools.compile(target + Words{"-mno-relax", "-c", build.path("lanes.s"), "-o", build.path("lanes.o")});
}

void link_image(const DeviceBuild& build, const Words& objects, const Options& options,
                const Toolchain& tools) {
  const Words words = Words{"-static",
                            "--emit-relocs",
                            "--gc-sections",
                            "-T",
                            tools.resource("device/image.ld"),
                            tools.resource(fmt::format("rv{}/device.o", options.width)),
                            build.path("device.o")} +
                      objects;
  if (!options.has_lanes_build) return link_builds(build, words, {}, tools);
  std::vector<LanesBuild> lanes = read_lanes_report(build.path("lanes.bc.txt"));
  do {
    link_builds(build, words + Words{build.path("lanes.o")}, lanes, tools);
  } while (check_lanes_builds(build.path("elf"), lanes));
  if (options.is_verbose) report(lanes);
}

}  // namespace kernspect::hip
