// Reads the source files that findings name, to show their lines.
#pragma once

#include <string>
#include <vector>

namespace kernspect {

// Returns the lines of a source file, or none if it cannot be read. A binary may name any file as its source,
// and a report is often passed on. So only a file of modest size with the ending of a source file is read.
std::vector<std::string> read_source_lines(const std::string& path);

}  // namespace kernspect
