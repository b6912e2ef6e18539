// Most statements, such as `add.s32 %r1, %r2, 4;`, name nothing but registers, numbers and labels. They
// matter to no signature, so the scan passes over them without making tokens.
#pragma once

#include <optional>

#include "ptx/lexer.hpp"

namespace kernspect::ptx {

inline bool is_compilers_label(std::string_view name) {
  return name.starts_with("$L");
}

// With a variable or function of such a name, no statement is plain.
inline bool is_misleading_name(std::string_view name) {
  return name.starts_with('%') || is_compilers_label(name);
}

// The `;` or `:` that ends the run of such statements at `start`. Nothing if the first is of another kind.
std::optional<Token> end_of_plain_statements(std::string_view text, Position start);

}  // namespace kernspect::ptx
