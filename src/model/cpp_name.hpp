// A C++ kernel's symbol spells out its name and the type of each parameter. `_Z5scalePfi` is `scale(float*,
// int)`, so even a binary with no debug information tells which parameters are pointers, and to what. This
// file demangles symbols, and takes the result apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernspect {

struct CppName {
  std::string full;       // "void ops::fill<float, 2>(float*, float)", as c++filt prints it
  std::string qualified;  // "ops::fill<float, 2>"

  // For the example above, returns "ops::fill".
  std::string_view without_template_arguments() const;

  // For the example above, returns "fill".
  std::string_view base() const;

  // For the example above, returns "ops::fill<float, 2>(float*, float)".
  std::string_view without_return_type() const;

  // For the example above, returns {"float*", "float"}. It returns nothing if the list cannot be split with
  // certainty.
  std::optional<std::vector<std::string_view>> parameter_types() const;

  bool is_template() const { return qualified.ends_with('>'); }
};

// Returns nothing if `symbol` is not the mangled name of a function.
std::optional<CppName> demangle(const std::string& symbol);

// Returns a name such as "fx::lens" for the symbol of a variable, a type or an enumerator, or nothing if
// `symbol` is not mangled.
std::optional<std::string> demangle_data_name(const std::string& symbol);

// Returns `symbol` without the hashes of its source file. Compilers put those into the names of what is
// private to a file, and they change with any edit, so two builds can only be compared without them.
std::string without_hashes(std::string symbol);

// Returns only the last part of a variable's name, such as "tile", whatever function or namespace it is in.
std::string plain_variable_name(const std::string& symbol);

}  // namespace kernspect
