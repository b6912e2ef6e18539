// Will it run there? The driver chooses one image from each fatbin, so that is the unit here too.
#pragma once

#include "loader/binary.hpp"
#include "report/gpu_names.hpp"

namespace kernspect {

enum class Support : uint8_t { Native, Jit, None, Unknown };

std::string_view to_string(Support support);

// The fatbins and kernels that fare alike, for one reason.
struct CompatGroup {
  Support support = Support::None;
  std::string reason;
  std::string fix;
  std::vector<uint32_t> fatbins = {};
  std::vector<uint32_t> images = {};        // that were chosen
  std::vector<const Kernel*> kernels = {};  // one build of each, for each fatbin that has it
};

struct Compatibility {
  NamedGpu gpu;
  std::vector<CompatGroup> groups = {};
  size_t covered_elsewhere = 0;  // kernels with no image, whose name runs from another fatbin
  std::string caveat = {};

  size_t fatbin_count(Support support) const;
  size_t kernel_count(Support support) const;
};

// `listing` is of `binary`. If it was narrowed to some kernels, only their fatbins count.
Compatibility check_compatibility(const Binary& binary, const Inspection& listing, bool is_narrowed,
                                  const NamedGpu& gpu);

}  // namespace kernspect
