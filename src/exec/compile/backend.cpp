#include "exec/compile/backend.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/own_path.hpp"

namespace kernspect::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModuleName = "kernspect-jit.so";

struct Outcome {
  const Backend* backend = nullptr;
  std::string problem;
};

Outcome open_module(const fs::path& path) {
  // It is never closed, since LLVM does not survive that.
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return {.problem = ::dlerror()};
  const auto find = reinterpret_cast<FindBackend>(::dlsym(module, kFindBackend));
  return {find != nullptr ? find(KERNSPECT_VERSION) : nullptr,
          fmt::format("{} is from another version of kernspect", path.string())};
}

// The module is in PREFIX/lib/kernspect, and this code is in PREFIX/bin, PREFIX/lib or PREFIX/lib/ARCH.
Outcome find_module() {
  for (const char* folder : {"lib/kernspect", "kernspect"}) {
    const fs::path path = fs::path(own_folder()).parent_path() / folder / kModuleName;
    std::error_code ignored;
    if (path.is_absolute() && fs::exists(path, ignored)) return open_module(path);
  }
  return {.problem =
              fmt::format("there is no lib/kernspect/{}, which is built only with LLVM 19", kModuleName)};
}

}  // namespace

const Backend& backend() {
  static const Outcome kOutcome = find_module();
  if (kOutcome.backend == nullptr)
    throw Error(ErrorCode::DeviceUnavailable, {}, "the JIT is not available: {}", kOutcome.problem);
  return *kOutcome.backend;
}

}  // namespace kernspect::jit
