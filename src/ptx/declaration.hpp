// Declarations of variables, registers and parameters, which share one grammar.
#pragma once

#include "ptx/token_stream.hpp"

namespace kernspect::ptx {

struct LinkageDirectives {
  Linkage linkage = Linkage::Local;
  bool is_extern = false;
};

// One of `.visible`, `.weak`, `.common` and `.extern`, or none.
LinkageDirectives parse_linkage(TokenStream& in);

// Whether `token` is a state space or a linkage directive.
bool starts_declaration(const Token& token);

// One statement, through its semicolon: `.global .u32 a = 1, b[4];`.
std::vector<Variable> parse_variables(TokenStream& in, LinkageDirectives linkage);

// A list in parentheses, or nothing if none comes next.
std::vector<Variable> parse_parameters(TokenStream& in);

// Takes `(...)`, with any nested in it.
void skip_parentheses(TokenStream& in);

// Reads what follows `.pragma`.
void skip_pragma(TokenStream& in);

// ptxas accepts a type that declares nothing, as in `.u32;`.
bool accept_empty_declaration(TokenStream& in);

}  // namespace kernspect::ptx
