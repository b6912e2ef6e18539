// The answer of `compat` for one file and one GPU.
#pragma once

#include "loader/ptx_load.hpp"
#include "report/compat.hpp"

namespace kernspect {

struct FatbinContent {
  uint32_t index = 0;
  std::vector<const Image*> images;
  std::vector<const Kernel*> kernels;

  // Returns true if this is -rdc code whose linked form is in the same file.
  bool is_linked() const { return images.front()->is_linked; }
};

struct FileContent {
  const CatalogFile* file = nullptr;
  std::vector<FatbinContent> fatbins;
};

// What the answers for all GPUs share.
struct CompatFacts {
  const Inspection& listing;
  bool is_narrowed = false;  // If the listing has only some kernels, only their fatbins count.
  Toolkits toolkits = {};
  std::map<uint32_t, PtxLoad> loads = {};  // for each PTX image that some GPU would use
};

Selection select_for_gpu(const FatbinContent& fatbin, const NamedGpu& gpu, const Toolkits& toolkits);

// Returns true if any of the fatbin's code is, or may be, for that GPU's maker.
bool is_for_maker(const FatbinContent& fatbin, const NamedGpu& gpu);

// With `leaves_out_others`, the fatbins of other makers do not count.
FileCompatibility check_file(const FileContent& content, const NamedGpu& gpu, const CompatFacts& facts,
                             bool leaves_out_others);

}  // namespace kernspect
