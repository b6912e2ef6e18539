// How the small libraries reach the core. A program links with, or is redirected to, functions that do
// nothing but jump, and they learn where to from the one function here. That keeps CUDA's names out of
// libkernspect, where they would capture the calls of a program that uses a real GPU.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernspect::dropin {

// `Hooks` are our wrappers around NVIDIA's compilers.
enum class Interface : uint8_t { Driver, Runtime12, Runtime13, Hooks };

// A hook takes the real function, and then that function's arguments.
using Hook = int (*)(void* real, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

inline constexpr std::array<std::string_view, 6> kHookedFunctions = {
    "nvrtcGetCUBIN",    "nvJitLinkCreate",         "nvJitLinkAddData",
    "nvJitLinkAddFile", "nvJitLinkGetLinkedCubin", "nvJitLinkDestroy"};

inline constexpr const char* kFindEntryPoint = "kernspect_find_entry_point";

// Returns null for a name that the interface does not have.
extern "C" __attribute__((visibility("default"))) void* kernspect_find_entry_point(Interface interface,
                                                                                   const char* name);

}  // namespace kernspect::dropin
