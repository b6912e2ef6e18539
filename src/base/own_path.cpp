#include "base/own_path.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace kernspect {
namespace {

std::string find_own_folder() {
  static const char kAnchor = 0;
  Dl_info symbol{};
  link_map* file = nullptr;
  ::dladdr1(&kAnchor, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
  const bool is_library = file != nullptr && file->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? file->l_name : "/proc/self/exe", ignored).parent_path();
}

// A library may have been loaded by a relative path, so its folder is looked up as it loads, before the
// program can change its working folder.
[[maybe_unused]] const std::string& found_at_load = own_folder();

}  // namespace

const std::string& own_folder() {
  static const std::string kFolder = find_own_folder();
  return kFolder;
}

}  // namespace kernspect
