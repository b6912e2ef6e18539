// Most operands are a numbered register and nothing more, as in `%r1, %r2, %r3`. Such a run is read
// straight from the text, in a third of the time that tokens would take.
#pragma once

#include "ptx/scopes.hpp"

namespace kernspect::ptx {

// Adds the registers at `start` to `operands`, and returns the last as a token.
// That is an End token if there are none.
Token read_register_run(std::string_view text, Position start, Scopes& scopes,
                        std::vector<Operand>& operands);

}  // namespace kernspect::ptx
