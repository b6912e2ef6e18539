// A HIP file is compiled twice, each time with our plugin. The host's compilation goes first, so that the
// device's can pair kernels with it and report at the source line. The device's code is linked into an image,
// which a generated stub embeds and registers, and the stub and the host's object become one object. With
// -fgpu-rdc the object carries the device's bitcode instead, and the image is made when the program is
// linked.
#include "hip/driver/source_build.hpp"

#include <filesystem>

#include "base/digest.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "formats/riscv_elf.hpp"
#include "formats/vxbin.hpp"
#include "hip/driver/device_build.hpp"
#include "hip/driver/relocatable.hpp"

namespace kernspect::hip {
namespace {

Words plugin_argument(const std::string& argument) {
  return {"-Xclang", "-plugin-arg-kernspect", "-Xclang", argument};
}

class SourceBuilder {
 public:
  SourceBuilder(const SourceBuild& build, const Options& options, Toolchain& tools)
      : build_(build), options_(options), tools_(tools) {}

  void build_c() {
    const Words standard =
        options_.standard.find("++") == std::string::npos ? Words{options_.standard} : Words{};
    tools_.compile(Words{"-x", "c"} + standard + options_.common_flags + options_.host_flags +
                   source_to("host"));
    finish(path("host.o"));
  }

  void build_hip() {
    compile_host();
    DeviceUnit unit{unit_name(), build_.source.word, options_.width, options_.has_lanes_build,
                    read_survey(path("host.json"))};
    const bool is_for_the_host_alone = unit.host.kernels.empty() && unit.host.variables.empty() &&
                                       !options_.is_relocatable && options_.goal != Goal::DeviceOnly;
    if (is_for_the_host_alone) return finish(path("host.o"));
    compile_device();
    unit.bitcode = path("device.bc");
    unit.device = read_survey(path("device.json"));
    if (options_.route != Route::Plugin) unit.device.kernels = read_by_other_route();
    if (options_.is_relocatable) {
      write_carrier(unit, path("carrier.o"), tools_);
      return finish_with(path("carrier.o"));
    }
    DeviceLink link({std::move(unit)}, build_.stem, options_, tools_);
    if (options_.goal == Goal::DeviceOnly) return finish(link.image());
    finish_with(link.compile_stub());
  }

 private:
  std::string path(std::string_view ending) const { return fmt::format("{}.{}", build_.stem, ending); }

  // The same source may be compiled more than once for one program, with other flags.
  std::string unit_name() const {
    const Words facts =
        Words{std::filesystem::absolute(build_.source.word), build_.target} + options_.common_flags;
    const Digest digest = digest_of(join(facts, "\n"));
    return fmt::format("{}{:016x}{:016x}", kUnitPrefix, digest.high, digest.low);
  }

  Words source_to(const std::string& side, const std::string& ending = "o") {
    Words words = {"-c", build_.source.word, "-o", path(side + "." + ending)};
    if (options_.dependency_flags.empty()) return words;
    dependency_files_.push_back(path(side + ".d"));
    if (!options_.names_dependency_target) words = words + Words{"-MQ", build_.target};
    return words + options_.dependency_flags + Words{"-MF", dependency_files_.back()};
  }

  Words hip_flags(const std::string& side) const {
    // Clang's driver would take -fgpu-rdc as an order to bundle code for AMD's GPUs.
    const Words linkage = options_.is_relocatable ? Words{"-Xclang", "-fgpu-rdc"} : Words{};
    return linkage +
           Words{"-x",
                 "hip",
                 "--cuda-host-only",
                 "-nogpuinc",
                 "-nogpulib",
                 "-Xclang",
                 "-cuid=" + unit_name(),
                 options_.standard,
                 "-isystem",
                 tools_.resource("include"),
                 "-include",
                 "hip/hip_runtime.h",
                 "-fplugin=" + tools_.resource("plugin.so")} +
           plugin_argument("out=" + path(side + ".json"));
  }

  void compile_host() {
    write_file(path("unit"), {as_bytes(unit_name() + '\0')});
    // -fplugin loads the pass early enough for Clang to know its options.
    const std::string pass = tools_.resource("pass.so");
    tools_.compile(hip_flags("host") +
                   Words{"-fplugin=" + pass, "-fpass-plugin=" + pass, "-mllvm", "-kernspect-host"} +
                   Words{"-Xclang", "-fcuda-include-gpubinary", "-Xclang", path("unit")} +
                   options_.common_flags + options_.host_flags + source_to("host"));
  }

  // The auxiliary triple decides some macros, and `char` must have the host's sign.
  void compile_device() {
    const Words mode = {"-Xclang",       "-fcuda-is-device",
                        "-Xclang",       "-aux-triple",
                        "-Xclang",       fmt::format("riscv{}-unknown-elf", options_.width),
                        "-D_GNU_SOURCE", std::is_signed_v<char> ? "-fsigned-char" : "-funsigned-char"};
    // With -fcheck-new, no constructor runs on the null that `new` gives when the heap is full. The device's
    // compilation also parses the host's code, which may name __int128.
    const Words language = {"-fno-math-errno", "-fcheck-new", "-fforce-enable-int128"};
    tools_.compile(tools_.device_target() + hip_flags("device") +
                   plugin_argument("host=" + path("host.json")) + plugin_argument("entries") + mode +
                   language + options_.common_flags + tools_.device_includes() + device_code_flags() +
                   source_to("device", "bc"));
    if (!options_.is_relocatable) return;
    // With no symbols named, the pass only undoes Clang's own renaming.
    tools_.run_llvm("opt", {"-load-pass-plugin=" + tools_.resource("pass.so"), "-passes=kernspect-rename",
                            path("device.bc"), "-o", path("device.bc")});
  }

  std::vector<Kernel> read_by_other_route() const {
    if (options_.route == Route::Pass) {
      tools_.run_llvm("opt", {"-load-pass-plugin=" + tools_.resource("pass.so"), "-passes=kernspect",
                              "-kernspect-out=" + path("pass.json"), "-disable-output", path("device.bc")});
      return read_survey(path("pass.json")).kernels;
    }
    const std::string object = path("dwarf.o");
    tools_.compile(tools_.device_target() + Words{"-mno-relax", "-c", path("device.bc"), "-o", object});
    const Blob content = read_file(object);
    const ElfFile elf(ByteReader(content.bytes(), object));
    if (!marks_its_kernels(elf)) return {};
    Diagnostics problems;
    std::vector<Kernel> kernels = read_riscv_kernels(elf, [](const std::string&) { return true; }, problems);
    report_problems(problems);
    return kernels;
  }

  void finish_with(const std::string& object) const {
    tools_.link({"-r", path("host.o"), object, "-o", path("both.o")});
    finish(path("both.o"));
  }

  // Each side may include files that the other does not, and Make and Ninja both take two rules for a target.
  void finish(const std::string& result) const {
    std::string rules;
    for (const std::string& file : dependency_files_) rules += read_file(file).text();
    if (!rules.empty()) write_file(build_.dependency_file, {as_bytes(rules)});
    write_file(build_.output, {read_file(result).bytes()});
  }

  const SourceBuild& build_;
  const Options& options_;
  Toolchain& tools_;
  Words dependency_files_;
};

}  // namespace

void build_source(const SourceBuild& build, const Options& options, Toolchain& tools) {
  SourceBuilder builder(build, options, tools);
  if (build.source.kind == InputKind::C) {
    builder.build_c();
  } else {
    builder.build_hip();
  }
}

}  // namespace kernspect::hip
