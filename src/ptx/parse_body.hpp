#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

// Returns the IR of a function, which holds views of the module's text. Bad PTX never throws: a statement
// with an error is left out, and the error is in the result's `diagnostics`.
// Requires: the function has a body.
Body parse_body(const Module& module, uint32_t function);

// Returns what parse_body() and then validate_instructions() would report, without the cost of keeping the
// body.
Diagnostics check_body(const Module& module, uint32_t function);

}  // namespace kernspect::ptx
