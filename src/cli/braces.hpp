// Splits the text of a struct, such as `{data=x.npy, n=1024, wind={2, 0, 1}}`, into its members.
#pragma once

#include <string>
#include <vector>

namespace kernspect::cli {

struct Braced {
  std::string name;  // empty for a member that goes by position
  std::string text;  // of a member that is no list
  bool is_list = false;
  bool is_quoted = false;  // It is the name of a file, which may then hold commas and braces.
  std::vector<Braced> members = {};
};

// Returns true if `text` starts with a brace, and is not the name of a file.
bool is_braced(const std::string& text);

// Splits `text` into its members. Throws InvalidArgument, with the place, if it is malformed.
// Requires: is_braced(text).
Braced parse_braces(const std::string& text);

}  // namespace kernspect::cli
