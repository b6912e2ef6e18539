// C++ that embeds a Vortex image and registers its kernels with a HIP runtime.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"

namespace kernspect {

struct StubKernel {
  Kernel kernel;
  std::string host_name = {};  // by which clang's own registration knows it
};

struct StubVariable {
  std::string name;
  std::string host_name;
  Field layout;
  Field host_layout;
};

struct StubRequest {
  std::vector<StubKernel> kernels = {};
  std::vector<StubVariable> variables = {};

  // The vxbin, or a file that will hold it when the stub is compiled.
  Bytes image = {};
  std::string image_path = {};

  // For kernspect-hipcc, whose stubs export nothing and serve only our runtime: what the host
  // object embeds in place of an image.
  std::string unit = {};
};

// Warns of arguments that Vortex's older runtime would garble. Throws if a kernel's layout is not known.
std::string write_stub(const StubRequest& request, Diagnostics& warnings);

}  // namespace kernspect
