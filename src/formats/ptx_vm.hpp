// The two containers of the PTX VM project. No NVIDIA tool writes them.
#pragma once

#include <vector>

#include "base/byte_reader.hpp"

namespace kernspect {

inline constexpr std::string_view kFatbMagic = "FATB";
inline constexpr std::string_view kCubfMagic = "CUBF";

// Where one entry or section is. The range is not yet checked, so that one bad part spares the rest.
struct PtxVmPart {
  uint32_t offset = 0;  // from the container's start
  uint32_t size = 0;
  uint32_t architecture = 0;
  bool must_be_ptx = false;
};

// Requires: `in` starts with one of the two magic strings.
std::vector<PtxVmPart> read_ptx_vm_parts(const ByteReader& in);

}  // namespace kernspect
