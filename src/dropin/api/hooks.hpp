// Wrappers around NVRTC and nvJitLink, which keep the PTX behind each cubin that those give to a program.
// They change nothing that the program sees. The audit module puts them in place.
#pragma once

#include <string_view>

namespace kernspect::dropin::api {

// Returns a Hook for one of the names in kHookedFunctions, and otherwise null.
void* find_hook(std::string_view name);

}  // namespace kernspect::dropin::api
