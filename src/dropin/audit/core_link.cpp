#include "dropin/audit/core_link.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

namespace kernspect::dropin::audit {

Path path_beside_us(std::string_view name) {
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&path_beside_us), &own);
  const std::string_view file = own.dli_fname;
  Path path;
  std::snprintf(path.data(), path.size(), "%.*s%.*s", static_cast<int>(file.rfind('/') + 1), file.data(),
                static_cast<int>(name.size()), name.data());
  return path;
}

void* entry_point(Interface interface, const char* name) {
  static std::atomic<void*> find = nullptr;
  if (find == nullptr) {
    // This module has a namespace of its own, but the core must be in the program's. Our driver's library
    // knows where the core is installed.
    void* driver = ::dlmopen(LM_ID_BASE, path_beside_us("libcuda.so.1").data(), RTLD_LAZY);
    find = driver != nullptr ? ::dlsym(driver, kFindEntryPoint) : nullptr;
  }
  if (find != nullptr)
    return reinterpret_cast<decltype(&kernspect_find_entry_point)>(find.load())(interface, name);
  std::fprintf(stderr, "kernspect: error: cannot load the library that answers CUDA's calls: %s\n",
               ::dlerror());
  ::_exit(2);
}

}  // namespace kernspect::dropin::audit
