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
  if (kernel.demangled.find(name) == std::string::npos) return false;
  const std::optional<CppName> cpp = demangle(kernel.name);
  return cpp && (name == cpp->full || name == cpp->without_return_type() || name == cpp->qualified ||
                 name == cpp->without_template_arguments() || name == cpp->base());
}

}  // namespace kernspect
