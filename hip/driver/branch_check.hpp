// The last check of a lanes build, on its linked machine code.
//
// Our pass brackets the branches that it sees, but the back end, the assembler and inline assembly can all
// add more. If lanes disagreed at one of those, Vortex would silently send them all the way of the highest.
// So each conditional branch must be one that the pass made: it tests the register of the `split` or `pred`
// before it, or the pass has listed it as uniform. Each call must be of the routine that runs one lane at a
// time.
#pragma once

#include <map>

#include "formats/elf.hpp"

namespace kernspect::hip {

// Says what is wrong with each kernel that fails, by its number in the passes' report.
std::map<size_t, std::string> find_lane_hazards(const ElfFile& image);

}  // namespace kernspect::hip
