// A HIP file is compiled twice, each time with our plugin. The host's compilation goes first, so that the
// device's can pair kernels with it and report at the source line. The device's object is linked into an
// image, which a generated stub embeds and registers. The stub and the host's object become one object.
#include "hip/driver/source_build.hpp"

#include <filesystem>

#include "base/digest.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "formats/riscv_elf.hpp"
#include "hip/driver/device_build.hpp"
#include "hip/survey/survey.hpp"
#include "sidecar/described_kernels.hpp"
#include "vortex/image_metadata.hpp"

namespace kernspect::hip {
namespace {

Words plugin_argument(const std::string& argument) {
  return {"-Xclang", "-plugin-arg-kernspect", "-Xclang", argument};
}

void report(const Diagnostics& problems) {
  for (const Diagnostic& problem : problems) {
    fmt::print(stderr, "{}{}\n", problem.place.file.empty() ? "kernspect-hipcc: " : "",
               printable_lines(to_string(problem)));
  }
  if (first_error(problems) != nullptr) throw ToolFailed();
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
    const Survey host = read_survey(path("host.json"));
    const bool is_device_only = options_.goal == Goal::DeviceOnly;
    if (host.kernels.empty() && host.variables.empty() && !is_device_only) return finish(path("host.o"));
    compile_device();
    Survey device = read_survey(path("device.json"));
    const DeviceBuild code{{path("device.bc")}, device.dynamic_shared, build_.stem};
    compile_device_code(code, options_, tools_);
    if (options_.route != Route::Plugin) device.kernels = read_by_other_route();
    StubRequest stub = bind_for_stub(host, device, device.bindings);
    add_host_layouts(stub, device.kernels);
    assemble_metadata(device);
    link_image(code, {path("metadata.o")}, options_, tools_);
    if (is_device_only) return finish(path("elf"));
    compile_stub(std::move(stub), device);
    tools_.link({"-r", path("host.o"), path("stub.o"), "-o", path("both.o")});
    finish(path("both.o"));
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
    return Words{"-x",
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
    tools_.compile(hip_flags("host") + Words{"-Xclang", "-fcuda-include-gpubinary", "-Xclang", path("unit")} +
                   options_.common_flags + options_.host_flags + source_to("host"));
  }

  // The auxiliary triple decides some macros, and `char` must have the host's sign.
  void compile_device() {
    const Words mode = {"-Xclang",       "-fcuda-is-device",
                        "-Xclang",       "-aux-triple",
                        "-Xclang",       fmt::format("riscv{}-unknown-elf", options_.width),
                        "-D_GNU_SOURCE", std::is_signed_v<char> ? "-fsigned-char" : "-funsigned-char"};
    tools_.compile(tools_.device_target() + hip_flags("device") +
                   plugin_argument("host=" + path("host.json")) + plugin_argument("entries") + mode +
                   Words{"-fno-math-errno"} + options_.common_flags + tools_.device_includes() +
                   device_code_flags() + source_to("device", "bc"));
  }

  std::vector<Kernel> read_by_other_route() const {
    if (options_.route == Route::Pass) {
      tools_.run_llvm("opt", {"-load-pass-plugin=" + tools_.resource("pass.so"), "-passes=kernspect",
                              "-kernspect-out=" + path("pass.json"), "-disable-output", path("device.bc")});
      return read_survey(path("pass.json")).kernels;
    }
    const std::string object = path("device.o");
    const Blob content = read_file(object);
    const ElfFile elf(ByteReader(content.bytes(), object));
    if (!marks_its_kernels(elf)) return {};
    Diagnostics problems;
    std::vector<Kernel> kernels = read_riscv_kernels(elf, [](const std::string&) { return true; }, problems);
    report(problems);
    return kernels;
  }

  void assemble_metadata(const Survey& device) const {
    std::string source = fmt::format(".section {},\"\",@progbits", kMetadataSection);
    for (const char c : write_described_kernels(device.kernels))
      source += fmt::format("\n.byte {}", static_cast<uint8_t>(c));
    write_file(path("metadata.s"), {as_bytes(source + "\n")});
    tools_.compile(tools_.device_target() + Words{"-c", path("metadata.s"), "-o", path("metadata.o")});
  }

  void compile_stub(StubRequest stub, const Survey& device) const {
    Words variables;
    for (const StubVariable& variable : stub.variables) variables.push_back(variable.name);
    const std::string linked = path("elf");
    const Blob content = read_file(linked);
    stub.unit = unit_name();
    stub.image_path = std::filesystem::absolute(path("vxbin"));
    write_file(stub.image_path, {as_bytes(write_described_vxbin(ElfFile(ByteReader(content.bytes(), linked)),
                                                                device.kernels, variables))});
    Diagnostics warnings;
    write_file(path("stub.cpp"), {as_bytes(write_stub(stub, warnings))});
    report(warnings);
    tools_.compile({"-fPIC", "-c", path("stub.cpp"), "-o", path("stub.o")});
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
  build.source.kind == InputKind::C ? builder.build_c() : builder.build_hip();
}

}  // namespace kernspect::hip
