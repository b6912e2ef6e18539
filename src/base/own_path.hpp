// Finds the files that are installed with us.
#pragma once

#include <string>

namespace kernspect {

// That of the program or library that this code is linked into, with no symbolic links. Empty if unknown.
const std::string& own_folder();

}  // namespace kernspect
