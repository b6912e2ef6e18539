#pragma once

#include "ptx/token_stream.hpp"

namespace kernspect::ptx {

// Passes over the body of `module.functions[function]`, braces included, without parsing its instructions. It
// notes only what a signature needs: the body's shared variables, and the symbols that it names.
void skim_body(TokenStream& in, Module& module, uint32_t function);

}  // namespace kernspect::ptx
