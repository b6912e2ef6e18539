// How the audit module reaches our other libraries.
#pragma once

#include <climits>

#include "dropin/abi/entry_points.hpp"

namespace kernspect::dropin::audit {

using Path = std::array<char, PATH_MAX>;

// Returns the path of a file in this module's own folder.
Path path_beside_us(std::string_view name);

// Loads the core into the program, if it is not there yet. It ends the program if that fails.
// Requires: the loader is not in the middle of mapping a library.
void* entry_point(Interface interface, const char* name);

}  // namespace kernspect::dropin::audit
