// The work that both builds of a kernel share.
#pragma once

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

struct KernelCode {
  std::string name;
  Function* entry = nullptr;  // It unpacks the arguments, and calls the kernel.
  Function* kernel = nullptr;
};

std::vector<KernelCode> find_kernels(Module& module);

// Takes Clang's unoptimised output, inlines most calls and turns variables into values. Branches and accesses
// to memory stay as the source has them, since that is what a warp's lanes are in step with.
void prepare(Module& module, ArrayRef<std::string> dynamic_shared, const StockPasses& passes);

// Does the same to one function into which more has been inlined.
void tidy(Function& function, const StockPasses& passes);

}  // namespace kernspect::hip
