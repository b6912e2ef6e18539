// Declarations of variables, registers and parameters, which share one grammar.
#pragma once

#include "ptx/token_stream.hpp"

namespace kernspect::ptx {

struct LinkageDirectives {
  Linkage linkage = Linkage::Local;
  bool is_extern = false;
};

// Takes `.visible`, `.weak`, `.common` or `.extern`, if one comes next.
LinkageDirectives parse_linkage(TokenStream& in);

// Returns true if `token` is a state space, a linkage directive or `.align`.
bool starts_declaration(const Token& token);

// Parses one statement through its semicolon, such as `.global .u32 a = 1, b[4];`.
std::vector<Variable> parse_variables(TokenStream& in, LinkageDirectives linkage);

// Parses a list in parentheses. The result is empty if no list comes next.
std::vector<Variable> parse_parameters(TokenStream& in);

// Takes `(...)`, with any parentheses that are nested in it.
void skip_parentheses(TokenStream& in);

// Reads what follows `.pragma`.
void skip_pragma(TokenStream& in);

// Takes a type that declares nothing, as in `.u32;`, which ptxas accepts. Returns whether there was one.
bool accept_empty_declaration(TokenStream& in);

}  // namespace kernspect::ptx
