#include "sidecar/sidecar.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "model/cpp_name.hpp"

namespace kernspect {
namespace {

// A file that came through Windows may have its extension in upper case.
std::string json_path(const std::string& stem) {
  return !file_exists(stem + ".json") && file_exists(stem + ".JSON") ? stem + ".JSON" : stem + ".json";
}

}  // namespace

SidecarPaths sidecar_paths(const std::string& binary) {
  std::filesystem::path stem = binary;
  // A binary that is itself called NAME.json is not its own sidecar.
  if (to_lower(stem.extension().string()) != ".json") stem.replace_extension();
  return {json_path(stem.string()), json_path(stem.string() + ".kernspect")};
}

std::vector<Sidecar> find_sidecars(const std::string& binary) {
  const SidecarPaths paths = sidecar_paths(binary);
  const bool has_own = file_exists(paths.own);
  std::vector<Sidecar> found;
  if (file_exists(paths.shared)) {
    try {
      Sidecar shared = parse_sidecar(copy_file(paths.shared), paths.shared);
      if (shared.owner == SidecarOwner::Triton || (shared.owner == SidecarOwner::Ours && !has_own))
        found.push_back(std::move(shared));
    } catch (const Error&) {
      if (!has_own) throw;  // otherwise the file belongs to someone else
    }
  }
  if (has_own) found.push_back(parse_sidecar(copy_file(paths.own), paths.own));
  return found;
}

bool names_kernel(std::string_view name, const Kernel& kernel) {
  if (name == kernel.name) return true;
  return kernel.demangled.find(name) != std::string::npos &&
         !KernelsByName({&kernel, 1}).find(std::string(name)).empty();
}

KernelsByName::KernelsByName(std::span<const Kernel> kernels) {
  for (size_t index = 0; index < kernels.size(); ++index) {
    const auto add = [&](std::string_view name) {
      std::vector<size_t>& same = indices_[std::string(name)];
      if (same.empty() || same.back() != index) same.push_back(index);
    };
    add(kernels[index].name);
    const std::optional<CppName> cpp = demangle(kernels[index].name);
    if (!cpp) continue;
    for (const std::string_view name :
         {std::string_view(cpp->full), cpp->without_return_type(), std::string_view(cpp->qualified),
          cpp->without_template_arguments(), cpp->base()})
      add(name);
  }
}

std::span<const size_t> KernelsByName::find(const std::string& name) const {
  const auto found = indices_.find(name);
  return found != indices_.end() ? found->second : std::span<const size_t>();
}

}  // namespace kernspect
