// The steps from one source file to its object.
#pragma once

#include "hip/driver/toolchain.hpp"

namespace kernspect::hip {

struct SourceBuild {
  Input source;
  std::string output;  // an object, or with --device-only the kernels' ELF file
  std::string stem;    // how the paths of its intermediate files start
  std::string target;  // of the rule in its dependency file
  std::string dependency_file;
};

void build_source(const SourceBuild& build, const Options& options, Toolchain& tools);

}  // namespace kernspect::hip
