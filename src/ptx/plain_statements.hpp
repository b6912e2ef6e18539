// Most statements, such as `add.s32 %r1, %r2, 4;`, name nothing but registers and numbers. They
// matter to no signature, so the scan passes over them without making tokens.
#pragma once

#include <optional>

#include "ptx/lexer.hpp"

namespace kernspect::ptx {

// The `;` that ends the run of such statements at `start`. Nothing if the first is of another kind.
std::optional<Token> end_of_plain_statements(std::string_view text, Position start);

}  // namespace kernspect::ptx
