#pragma once

#include "ptx/module.hpp"

namespace kernspect::exec {

struct OrderedFunction {
  uint32_t index = 0;
  bool is_recursive = false;  // a call from it may come back into it
};

// Returns the kernel and all that it may call. Callees come before their callers, as far as recursion allows.
std::vector<OrderedFunction> order_by_calls(const ptx::Module& module, uint32_t kernel);

}  // namespace kernspect::exec
