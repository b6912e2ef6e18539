// What the writers of the four languages share.
#pragma once

#include "bind/interface.hpp"
#include "bind/names.hpp"

namespace kernspect::binding {

// Each returns a whole source file. `stem` is that file's name without its extension, which gives the binding
// its prefix or its namespace.
std::string write_c(const Interface& interface, const std::string& stem);
std::string write_cpp(const Interface& interface, const std::string& stem);
std::string write_csharp(const Interface& interface, const std::string& stem);
std::string write_python(const Interface& interface);

// Source code that grows line by line.
class Code {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }

  void blank() { text_ += '\n'; }
  void indent(int spaces) { indent_ += spaces; }

  // Adds each line of `text` at the current indent.
  void add(std::string_view text);

  // Adds the comment that opens a binding. `mark` starts each of its lines.
  void heading(std::string_view mark, const Interface& interface);

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  int indent_ = 0;
};

// The identifiers of enums, records and, where a language must name them, arrays.
using TypeNames = std::map<const Type*, std::string>;

// Names the enums and the records.
TypeNames name_types(const Interface& interface, Scope& scope, const std::string& prefix, Case style);

// Names a class for each group of variables.
std::vector<std::string> name_groups(const Interface& interface, Scope& scope);

// Gives an identifier to each of `things`, which have a `name`.
template <class Things>
std::vector<std::string> name_each(const Things& things, Scope& scope, Case style) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const auto& thing : things) names.push_back(thing.name);
  return scope.claim_all(names, style);
}

// Returns the name of a type in capitals, such as "F32".
std::string constant_for(ScalarType type);

// Returns a comment for the end of a member's line, such as "  // 'class' in the source", or "".
std::string remark_on(const Member& member, const std::string& written, Case style, std::string_view mark);

inline constexpr std::string_view kOpaqueRemark =
    "Its fields are unknown. The source, or a sidecar with types, may give them.";

}  // namespace kernspect::binding
