#pragma once

#include "ptx/scopes.hpp"

namespace kernspect::ptx {

// Parses one operand. In a call, parentheses hold a list, and elsewhere they hold a constant expression.
Operand parse_operand(TokenStream& in, Scopes& scopes, const Body& body, bool is_in_call);

}  // namespace kernspect::ptx
