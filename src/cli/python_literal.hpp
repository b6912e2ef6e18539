// As much of Python's literals as the header of a .npy file can hold.
#pragma once

#include <vector>

#include "base/byte_reader.hpp"

namespace kernspect {

struct PythonLiteral {
  enum class Kind : uint8_t { Word, String, Tuple, List, Dict };

  Kind kind = Kind::Word;                 // a word is a number, True, False or None
  std::string_view text;                  // all of it, with its quotes or brackets
  std::vector<PythonLiteral> items = {};  // of a dict, keys and values in turn

  // Returns a string without its quotes. Escapes stay as they are.
  std::string_view unquoted() const { return text.substr(1, text.size() - 2); }
};

// The result holds views of `in`.
PythonLiteral parse_python_literal(const ByteReader& in);

}  // namespace kernspect
