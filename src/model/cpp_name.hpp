// C++ kernel names, and the parameter types that they spell out.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernspect {

struct CppName {
  std::string full;       // "void ops::fill<float, 2>(float*, float)", as c++filt prints it
  std::string qualified;  // "ops::fill<float, 2>"

  // "ops::fill".
  std::string_view without_template_arguments() const;

  // "fill".
  std::string_view base() const;

  // "ops::fill<float, 2>(float*, float)".
  std::string_view without_return_type() const;

  // {"float*", "float"}, or nothing if the list cannot be split with certainty.
  std::optional<std::vector<std::string_view>> parameter_types() const;

  bool is_template() const { return qualified.ends_with('>'); }
};

// Nothing if `symbol` is not a mangled function name.
std::optional<CppName> demangle(const std::string& symbol);

// "fx::lens" for the symbol of a variable, a type or an enumerator, or nothing if `symbol` is not mangled.
std::optional<std::string> demangle_data_name(const std::string& symbol);

// `symbol` without the hashes of its source file, which change with any edit, and which no caller can spell.
std::string without_hashes(std::string symbol);

// "tile" for the symbol of a variable `tile` in any function or namespace.
std::string plain_variable_name(const std::string& symbol);

}  // namespace kernspect
