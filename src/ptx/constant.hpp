// Literals and constant expressions, which follow C's rules in 64 bits.
#pragma once

#include "ptx/token_stream.hpp"

namespace kernspect::ptx {

struct Constant {
  // A `0f` literal keeps its exact 32 bits. Every other float is a double.
  enum class Kind : uint8_t { Signed, Unsigned, Single, Double };

  Kind kind = Kind::Signed;
  uint64_t bits = 0;

  bool is_float() const { return kind == Kind::Single || kind == Kind::Double; }
  double as_double() const;

  // Returns the constant's bits as a value of `type`.
  uint64_t bits_as(Type type) const;
};

Constant parse_constant(TokenStream& in);

// Parses an expression whose value must be a whole number from 0 to `highest`. `what` names it in an error.
uint64_t parse_count(TokenStream& in, std::string_view what, uint64_t highest = UINT32_MAX);

// Parses the `+ 4` or `- 4` that may follow a name, or returns 0 if there is none.
int64_t parse_addend(TokenStream& in);

// Parses one integer and no expression. That is for places such as `%r<4>`, where an expression would run on
// into what follows.
uint64_t parse_integer_literal(TokenStream& in, std::string_view what);

}  // namespace kernspect::ptx
