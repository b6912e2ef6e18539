// Most statements, such as `add.s32 %r1, %r2, 4;`, name nothing but registers, numbers and labels. They
// matter to no signature, so the scan passes over them without making tokens.
#pragma once

#include <optional>

#include "ptx/lexer.hpp"

namespace kernspect::ptx {

inline bool is_compilers_label(std::string_view name) {
  return name.starts_with("$L");
}

// Returns true for a name that looks like a register or a label. If a variable or a function has one, no
// statement can be taken for plain.
inline bool is_misleading_name(std::string_view name) {
  return name.starts_with('%') || is_compilers_label(name);
}

// Returns the `;` or `:` that ends the run of plain statements at `start`, or nothing if the first is not
// plain.
std::optional<Token> end_of_plain_statements(std::string_view text, Position start);

}  // namespace kernspect::ptx
