#include "loader/source_file.hpp"

#include <set>

#include "base/file.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

// Returns nvcc's name for a target's PTX, such as "compute_90a" for sm_90a.
std::string virtual_architecture(const Target& target, const std::string& source) {
  if (!target.is_nvidia()) {
    throw Error(
        ErrorCode::UnsupportedArchitecture, {source},
        "nvcc cannot compile for {}; for AMD, use a code object that was built with -g -fstandalone-debug",
        to_string(target));
  }
  return "compute" + to_string(target).substr(2);
}

std::vector<std::string> flags_for_ptx(const char* debug_flag, const std::string& source,
                                       const Config& config, const std::optional<Target>& gpu) {
  constexpr uint32_t kUsualArchitecture = 80;
  const Target target = config.arch.value_or(gpu.value_or(Target{kUsualArchitecture}));
  return {"-ptx", debug_flag, "--extended-lambda", "--expt-relaxed-constexpr",
          "-arch=" + virtual_architecture(target, source)};
}

// Returns the options for opening a typed build. The caller's filters, limits and sidecars are left out,
// since those are about the code that runs.
Config config_for_types(const Config& config) {
  return {.validate = false,
          .map_files = config.map_files,
          .read_sidecar = false,
          .threads = config.threads,
          .log = config.log};
}

}  // namespace

bool is_source_file(const std::string& path) {
  return to_lower(path).ends_with(".cu") && !is_folder(path);
}

SourceBuild::SourceBuild(std::string path, Config config, const std::optional<Target>& gpu)
    : path_(std::move(path)),
      config_(std::move(config)),
      release_(path_, config_, flags_for_ptx("-lineinfo", path_, config_, gpu)),
      typed_(path_, config_, flags_for_ptx("-G", path_, config_, gpu)) {}

Binary SourceBuild::open(std::shared_ptr<StatisticsCounter> statistics) {
  Binary binary = Binary::from_compiled(release_.output(), path_, config_, std::move(statistics));
  binary.use_types(Binary::from_memory(typed_.output(), path_ + "[ptx with -G]", config_for_types(config_)));
  return binary;
}

std::vector<std::string> SourceBuild::inputs() {
  std::set<std::string> all;
  for (NvccRun* run : {&release_, &typed_}) std::ranges::move(run->inputs(), std::inserter(all, all.end()));
  return {all.begin(), all.end()};
}

Binary open_binary_or_source(const std::string& path, Config config, const std::optional<Target>& gpu,
                             std::shared_ptr<StatisticsCounter> statistics) {
  if (!is_source_file(path)) return Binary::open(path, std::move(config), std::move(statistics));
  return SourceBuild(path, std::move(config), gpu).open(std::move(statistics));
}

Binary open_for_types(const std::string& path, const Binary& release) {
  if (!is_source_file(path)) return Binary::open(path, config_for_types(release.config()));
  std::set<std::string> architectures;
  bool is_relocatable = false;
  for (const Image* image : release.images()) {
    if (image->target && image->is_readable())
      architectures.insert(virtual_architecture(*image->target, path));
    is_relocatable |= image->is_relocatable;
  }
  std::vector<std::string> flags = {"-c", "-g", "-G", "--extended-lambda", "--expt-relaxed-constexpr"};
  for (const std::string& each : architectures)
    flags.push_back(fmt::format("-gencode=arch={0},code={0}", each));
  if (is_relocatable) flags.emplace_back("-rdc=true");
  return Binary::from_memory(NvccRun(path, release.config(), flags).output(), path,
                             config_for_types(release.config()));
}

}  // namespace kernspect
