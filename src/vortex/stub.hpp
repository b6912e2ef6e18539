// C++ that embeds a Vortex image and registers its kernels with a HIP runtime.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"
#include "vortex/plan.hpp"

namespace kernspect {

struct StubKernel {
  Kernel kernel;
  std::string host_name = {};  // by which clang's own registration knows it
  std::string unit = {};       // for kernspect-hipcc: what its host object embeds in place of an image
};

struct StubVariable {
  std::string name;
  std::string host_name;
  Field layout;
  Field host_layout;
  std::string unit = {};

  VariablePlan plan() const;
};

struct StubRequest {
  std::vector<StubKernel> kernels = {};
  std::vector<StubVariable> variables = {};

  // The vxbin, or a file that will hold it when the stub is compiled.
  Bytes image = {};
  std::string image_path = {};

  // The stubs of kernspect-hipcc export nothing, and serve only our runtime.
  bool is_for_hipcc = false;
};

// Warns of arguments that Vortex's older runtime would garble. Throws if a kernel's layout is not known.
std::string write_stub(const StubRequest& request, Diagnostics& warnings);

}  // namespace kernspect
