// Answers whether a binary will run on a given GPU. The driver chooses one image from each fatbin, so that is
// the unit here too. On an sm_89, for example:
//
//   a fatbin with a cubin for sm_80             Native, since that cubin runs on later minor versions
//   one with only PTX for sm_70                 Jit, since the driver can compile that
//   one with only a cubin for sm_90             None
//
// A package often ships several files of which a program loads only one, so the answers are kept file by
// file.
#pragma once

#include "loader/binary.hpp"
#include "model/gpu.hpp"

namespace kernspect {

enum class Support : uint8_t { Native, Jit, None, Unknown };

inline constexpr std::array kSupports = {Support::Native, Support::Jit, Support::None, Support::Unknown};

std::string_view to_string(Support support);

// The fatbins and kernels of one file that fare alike, for one reason.
struct CompatGroup {
  Support support = Support::None;
  std::string reason;
  std::string fix;
  std::vector<uint32_t> fatbins = {};
  std::vector<uint32_t> images = {};        // that were chosen
  std::vector<const Kernel*> kernels = {};  // one build of each, for each fatbin that has it
};

struct FileCompatibility {
  const CatalogFile* file = nullptr;
  std::vector<CompatGroup> groups = {};
  size_t covered_elsewhere = 0;  // kernels with no image, whose name runs from another fatbin

  size_t fatbin_count(Support support) const;
  size_t kernel_count(Support support) const;

  // Returns None if some kernel has no image, and otherwise the worst of Unknown, Jit and Native that occurs.
  Support answer() const;
};

struct Compatibility {
  NamedGpu gpu;
  std::vector<FileCompatibility> files = {};
  std::vector<const CatalogFile*> left_out = {};  // since all their code is for another maker's GPUs
  std::string caveat = {};

  size_t fatbin_count(Support support) const;
  size_t kernel_count(Support support) const;
  size_t file_count(Support answer) const;
};

struct CompatQuestion {
  std::string pattern;            // empty for every kernel
  std::vector<std::string> gpus;  // each a name or a list with commas; none for all that are known
  std::string driver;             // as nvidia-smi shows it, or empty for any
};

// The answers for all GPUs. It refers to the binary and to its own listing, and so cannot be copied.
struct CompatReport {
  // Throws if no image can be read.
  CompatReport(const Binary& binary, const CompatQuestion& question);
  CompatReport(const CompatReport&) = delete;
  CompatReport& operator=(const CompatReport&) = delete;

  // Returns true if some kernel has no image for a GPU that was asked about.
  bool is_refusal() const;

  bool names_gpus;
  bool has_many_files = false;
  Inspection listing;
  std::vector<Compatibility> results;
};

}  // namespace kernspect
