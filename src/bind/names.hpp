// Makes the names of a binary safe to write as source code.
//
// A name may be a keyword of the other language, a macro, the same as another once both are respelled, or any
// bytes at all. So no name reaches the output but through a Scope, and no text but through the functions
// below.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace kernspect::binding {

enum class Language : uint8_t { C, Cpp, CSharp, Python };

enum class Case : uint8_t {
  Kept,    // "fill<float, 2>" is `fill_float_2`
  Pascal,  // `FillFloat2`
  Camel,   // `fillFloat2`
};

// Respells `name` with only ASCII letters, digits and single underscores, and a letter first.
std::string identifier(std::string_view name, Case style);

// The identifiers that are in use in one place.
class Scope {
 public:
  // `taken` are words, with spaces between, that the generated code uses there itself. A scope also avoids
  // the names of `outer`, which must outlive it.
  Scope(Language language, std::string_view taken, const Scope* outer = nullptr);

  // Returns an unused identifier that is like `name`. With `suffixes`, it is unused with each of them too.
  std::string claim(std::string_view name, Case style, std::span<const std::string_view> suffixes = {});

  // Claims an identifier for each of `names`. Those that need no change choose first, so none loses its name
  // to a respelled one.
  std::vector<std::string> claim_all(const std::vector<std::string>& names, Case style);

 private:
  bool is_free(const std::string& name) const;

  Language language_;
  const Scope* outer_;
  std::set<std::string> taken_;
  std::map<std::string, size_t> last_numbers_;
};

// Returns `text` as it may stand in a comment of any of the languages, on one line.
std::string comment_text(std::string_view text);

// Returns `text` as a string literal. Requires: it has only printable ASCII and newlines.
std::string string_literal(std::string_view text, Language language);

}  // namespace kernspect::binding
