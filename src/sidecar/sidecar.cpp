#include "sidecar/sidecar.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "sidecar/sidecar_file.hpp"

namespace kernspect {
namespace {

// A file that came through Windows may have its extension in upper case.
std::string json_path(const std::string& stem, const SidecarSource& source) {
  return !source.has(stem + ".json") && source.has(stem + ".JSON") ? stem + ".JSON" : stem + ".json";
}

}  // namespace

SidecarPaths sidecar_paths(const std::string& binary, const SidecarSource& source) {
  std::filesystem::path stem = binary;
  // A binary that is itself called NAME.json is not its own sidecar.
  if (to_lower(stem.extension().string()) != ".json") stem.replace_extension();
  return {json_path(stem.string(), source), json_path(stem.string() + ".kernspect", source),
          stem.string() + ".ttir"};
}

Sidecar parse_sidecar(const Blob& content, const std::string& path) {
  return SidecarFile(content, path).read_all();
}

bool names_kernel(std::string_view name, const Kernel& kernel) {
  if (name == kernel.name) return true;
  return kernel.demangled.find(name) != std::string::npos &&
         !KernelsByName({&kernel, 1}).find(std::string(name)).empty();
}

KernelsByName::KernelsByName(std::span<const Kernel> kernels) {
  for (size_t index = 0; index < kernels.size(); ++index) {
    for (const std::string& name : names_of_kernel(kernels[index].name)) indices_[name].push_back(index);
  }
}

std::span<const size_t> KernelsByName::find(const std::string& name) const {
  const auto found = indices_.find(name);
  return found != indices_.end() ? found->second : std::span<const size_t>();
}

}  // namespace kernspect
