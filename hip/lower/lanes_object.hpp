// What the passes leave in the object of a lanes build, for the check of the linked code.
#pragma once

namespace kernspect::hip {

// A segment's symbol goes on with the number of its kernel in the passes' report, a dot, and its own number.
inline constexpr char kSegmentPrefix[] = "kernspect.segment.";

// This section lists an address shortly before each branch that the pass has proved uniform.
inline constexpr char kUniformBranchesSection[] = ".uniform_branches";

}  // namespace kernspect::hip
