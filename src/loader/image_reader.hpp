// Reads the kernels of one image, as deeply as the caller needs.
#pragma once

#include "loader/config.hpp"
#include "loader/kernel_index.hpp"
#include "loader/query.hpp"
#include "model/variable.hpp"

namespace kernspect {

class KeptImages;

struct ImageContent {
  bool is_read = false;
  std::vector<Kernel> kernels;  // all that match the pattern at all
  std::vector<ModuleVariable> variables;
  Diagnostics diagnostics;
  double validation_ms = 0;
};

// read_kernels() and list_kernels() report bad input in their result, and never throw for it. With `kept`,
// the opened image is taken from there, or is left there.
ImageContent read_kernels(const Image& image, const std::string& file, const Query& query,
                          const Config& config, NameCache& names, KeptImages* kept = nullptr);
KernelList list_kernels(const Image& image, const std::string& file, const SidecarFile* sidecar,
                        KeptImages* kept);

}  // namespace kernspect
