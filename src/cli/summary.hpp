// A buffer in one line.
#pragma once

#include "cli/npy.hpp"

namespace kernspect::cli {

// What is shown of a buffer, as in "f32[1024]: 1, 3.5, 6, ... (min 1, max 2558.5, mean 1279.75)".
struct Summary {
  std::string type;
  std::vector<std::string> first;
  uint64_t count = 0;
  uint64_t nans = 0;
  std::optional<double> min;
  std::optional<double> max;
  std::optional<double> mean;
};

Summary summarize(const HostArray& array);
std::string to_string(const Summary& summary, const Shape& shape);

}  // namespace kernspect::cli
