// Follows a body's `.loc` directives, which say where in the source each instruction came from:
//
//   .loc 1 30 3                                                    a call, on line 30 of file 1
//   .loc 2 20 5, function_name $L__info_string0, inlined_at 1 30 3  code from line 20 of file 2, in its place
//
// `inlined_at` repeats the numbers of an earlier `.loc`, which may itself be of inlined code.
#pragma once

#include <map>

#include "ptx/ir.hpp"

namespace kernspect::ptx {

class SourceLines {
 public:
  SourceLines(Body& body, bool keeps_calls) : body_(body), keeps_calls_(keeps_calls) {}

  // Reads what follows `.loc`.
  void parse_location(TokenStream& in);

  const SourceLine& current() const { return current_; }

 private:
  using Key = std::array<uint32_t, 3>;

  static Key key_of(const SourceLine& line) { return {line.file, line.line, line.column}; }

  Body& body_;
  bool keeps_calls_;
  SourceLine current_;
  std::map<Key, uint32_t> inlined_at_;  // for each place whose latest `.loc` was of inlined code, its call
};

}  // namespace kernspect::ptx
