// Reads the kernels of one image, as deeply as the caller needs.
#pragma once

#include "loader/config.hpp"
#include "loader/names.hpp"
#include "loader/statistics.hpp"

namespace kernspect {

struct Sidecar;

enum class Depth : uint8_t {
  Listing,     // resources and the number of parameters; PTX bodies are not parsed
  Validation,  // also parameters; bodies are validated
  Analysis,    // also what the code does with each parameter
};

struct Query {
  Depth depth = Depth::Analysis;
  std::string pattern = {};          // empty for every kernel
  bool borrows_unselected = false;   // a cubin may also take facts from PTX that the filters leave out
  const Sidecar* sidecar = nullptr;  // describes the kernels of an image that does not itself
};

struct ImageContent {
  bool is_read = false;
  std::vector<Kernel> kernels;  // all that match the pattern at all
  Diagnostics diagnostics;
  double validation_ms = 0;
};

// Never throws for bad input.
ImageContent read_kernels(const Image& image, const std::string& file, const Query& query,
                          const Config& config, NameCache& names);

}  // namespace kernspect
