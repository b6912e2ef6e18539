#pragma once

#include "cli/options.hpp"

namespace kernspect::cli {

// Looks at the files that a command is to write, before it does any work. Throws if one cannot be written, is
// named twice, or is the command's own input. If one is the standard output, the report moves to standard
// error.
void check_outputs(const Options& options);

}  // namespace kernspect::cli
