// Which GPU a cubin is for, and which PTX it was compiled from.
#pragma once

#include <optional>

#include "formats/elf.hpp"
#include "model/target.hpp"

namespace kernspect {

inline constexpr uint16_t kElfMachineCuda = 190;

struct CubinTarget {
  Target target;
  std::optional<Target> source;  // the number only: no cubin records the suffix of its PTX
  std::optional<uint32_t> toolkit_major;
};

CubinTarget read_cubin_target(const ElfFile& elf);

}  // namespace kernspect
