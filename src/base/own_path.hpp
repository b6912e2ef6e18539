// Finds the files that are installed with us.
#pragma once

#include <string>

namespace kernspect {

// Returns the folder of the program or library that this code is linked into, with symbolic links resolved.
// It is empty if that is unknown.
const std::string& own_folder();

}  // namespace kernspect
