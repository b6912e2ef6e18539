// The module that `kernspect exec` names in LD_AUDIT, so that the loader consults it in the program and in
// all of its descendants. See rtld-audit(7). It does three things:
//
//   - It gives our libraries to whoever asks for CUDA's driver or runtime, by whatever path.
//   - It redirects a runtime that is linked statically (static_runtime.hpp).
//   - It puts our hooks around NVRTC and nvJitLink (api/hooks.hpp).
//
// It is in every process, such as a shell or ctest, so it needs only the C library, and loads the core only
// when CUDA is really called.
#include <link.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "dropin/audit/core_link.hpp"
#include "dropin/audit/static_runtime.hpp"

namespace kernspect::dropin::audit {
namespace {

std::string_view last_part(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// Returns the library of ours that stands in for `name`, or "". For example, libcudart.so.12 does for
// "libcudart.so.12.9.79", and libcuda.so.1 for "libcuda.so.570.1".
std::string_view our_library_for(std::string_view name) {
  if (name == "libcuda.so" || name.starts_with("libcuda.so.")) return "libcuda.so.1";
  for (const std::string_view runtime : {"libcudart.so.12", "libcudart.so.13"}) {
    if (name.starts_with(runtime)) return runtime;
  }
  return name == "libcudart.so" ? "libcudart.so.13" : "";
}

struct Wrapped {
  std::atomic<uintptr_t> real;
  std::atomic<size_t> hook;  // into kHookedFunctions
};

// A program may have several versions of a library, and each has several names for a function.
constexpr size_t kMostWrapped = 128;
std::array<Wrapped, kMostWrapped> wrapped;

// None of the hooked functions has more arguments than this, or any that is not an integer or a pointer.
template <size_t Index>
int wrapper(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) {
  const auto hook =
      reinterpret_cast<Hook>(entry_point(Interface::Hooks, kHookedFunctions[wrapped[Index].hook].data()));
  return hook(reinterpret_cast<void*>(wrapped[Index].real.load()), a, b, c, d, e);
}

template <size_t... Indices>
uintptr_t wrapper_at(size_t index, std::index_sequence<Indices...>) {
  constexpr std::array kWrappers = {&wrapper<Indices>...};
  return reinterpret_cast<uintptr_t>(kWrappers[index]);
}

// nvJitLink's header turns `nvJitLinkCreate` into `__nvJitLinkCreate_13_0`.
uintptr_t wrap_if_hooked(std::string_view name, uintptr_t real) {
  if (name.starts_with("__")) name.remove_prefix(2);
  name = {name.data(), std::min(name.find('_'), name.size())};
  const auto* hook = std::ranges::find(kHookedFunctions, name);
  for (size_t i = 0; hook != kHookedFunctions.end() && i < kMostWrapped; ++i) {
    uintptr_t known = 0;
    if (!wrapped[i].real.compare_exchange_strong(known, real) && known != real) continue;
    wrapped[i].hook = static_cast<size_t>(hook - kHookedFunctions.begin());
    return wrapper_at(i, std::make_index_sequence<kMostWrapped>());
  }
  return real;
}

}  // namespace
}  // namespace kernspect::dropin::audit

namespace audit = kernspect::dropin::audit;

#pragma GCC visibility push(default)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter): as in
// link.h
extern "C" unsigned la_version(unsigned version) {
  return std::min<unsigned>(version, LAV_CURRENT);
}

// The loader holds its lock, and has done with the result before it asks again.
extern "C" char* la_objsearch(const char* name, uintptr_t*, unsigned) {
  static audit::Path path;
  const std::string_view ours = audit::our_library_for(audit::last_part(name));
  if (ours.empty()) return const_cast<char*>(name);
  path = audit::path_beside_us(ours);
  return path.data();
}

extern "C" unsigned la_objopen(link_map* file, Lmid_t, uintptr_t*) {
  const std::string_view name = audit::last_part(file->l_name);
  if (name.starts_with("libnvrtc") || name.starts_with("libnvJitLink")) return LA_FLG_BINDTO;
  if (name.starts_with("libkernspect") || !audit::our_library_for(name).empty()) return 0;
  audit::redirect_static_runtime(*file);
  return LA_FLG_BINDFROM;
}

extern "C" uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned, uintptr_t*, uintptr_t*, unsigned*,
                                  const char* name) {
  return audit::wrap_if_hooked(name, symbol->st_value);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

#pragma GCC visibility pop
