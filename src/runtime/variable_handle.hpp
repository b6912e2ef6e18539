// A handle to a __device__ or __constant__ variable. It means "the variable of this name in the newest
// version of this module", so it follows a reload as a kernel's handle does.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/loaded_kernel.hpp"

namespace kernspect {

// The size and the type that the caller takes a variable, or each of its elements, to have.
struct ElementClaim {
  uint64_t size = 0;
  std::optional<ScalarType> type = {};
};

// Returns a handle to the variable `name`, which is a symbol or a C++ name. Throws if there is no such
// variable, or if it contradicts `claim`. So does each use of the result, since a reload may remove the
// variable or change its type.
std::shared_ptr<const Buffer> find_variable(const KernelSlot& kernel, const std::string& name,
                                            std::optional<ElementClaim> claim);

}  // namespace kernspect
