// Will it run there? The driver chooses one image from each fatbin, so that is the unit here too.
#pragma once

#include "loader/binary.hpp"
#include "model/gpu.hpp"

namespace kernspect {

enum class Support : uint8_t { Native, Jit, None, Unknown };

inline constexpr std::array kSupports = {Support::Native, Support::Jit, Support::None, Support::Unknown};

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

struct CompatQuestion {
  std::string pattern;            // empty for every kernel
  std::vector<std::string> gpus;  // each a name or a list with commas; none for all that are known
  std::string driver;             // as nvidia-smi shows it, or empty for any
};

// It refers to its own listing, and so cannot be copied.
struct CompatReport {
  // Throws if no image can be read.
  CompatReport(const Binary& binary, const CompatQuestion& question);
  CompatReport(const CompatReport&) = delete;
  CompatReport& operator=(const CompatReport&) = delete;

  // Whether some kernel has no image for a GPU that was asked about.
  bool is_refusal() const;

  bool names_gpus;
  Inspection listing;
  std::vector<Compatibility> results;
};

}  // namespace kernspect
