// Turns what a kernel's printf wrote into text.
#pragma once

#include <vector>

#include "base/blob.hpp"

namespace kernspect::hip {

// The text of each whole record at the start of `output`, which then holds only what follows them.
std::vector<std::string> take_records(std::string& output);

}  // namespace kernspect::hip
