// Demangling is libiberty's. The C++ runtime has the same code, but refuses names over 1,024
// bytes, which NVIDIA's libraries have.
#include "model/cpp_name.hpp"

#define HAVE_DECL_BASENAME 1  // keeps libiberty from declaring it again
#include <libiberty/demangle.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

struct TooLong {};

// A short name can expand exponentially. The callback form of the demangler keeps all its state on
// the stack, so throwing through it leaks nothing.
void append_piece(const char* piece, size_t size, void* destination) {
  std::string& text = *static_cast<std::string*>(destination);
  if (text.size() + size > limits::kDemangledNameBytes) throw TooLong();
  text.append(piece, size);
}

std::optional<std::string> run_demangler(const char* symbol, int options) {
  std::string text;
  try {
    options |= DMGL_ANSI | DMGL_VERBOSE | DMGL_NO_RECURSE_LIMIT;
    if (cplus_demangle_v3_callback(symbol, options, append_piece, &text) == 0) return std::nullopt;
  } catch (const TooLong&) {
    return std::nullopt;
  }
  return text;
}

// Returns where the mangled name starts within `symbol`. That is 0, except that under -rdc nvcc calls a
// static kernel __nv_static_<length>_<module id>_<mangled name>.
size_t mangled_part(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) return 0;
  const size_t digits_end = symbol.find('_', kPrefix.size());
  const std::optional<uint64_t> length =
      parse_unsigned(symbol.substr(kPrefix.size(), digits_end - kPrefix.size()));
  if (digits_end == std::string_view::npos || !length || *length >= symbol.size()) return 0;
  return std::min(symbol.size(), digits_end + 1 + *length + 1);
}

int depth_change(char c) {
  if (c == '<' || c == '(' || c == '[' || c == '{') return 1;
  if (c == '>' || c == ')' || c == ']' || c == '}') return -1;
  return 0;
}

// Returns where the bracket that ends `text` was opened. Brackets of other kinds are ignored.
size_t opening_bracket(std::string_view text, char open, char close) {
  int depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    if (text[i] == close) ++depth;
    if (text[i] == open && --depth == 0) return i;
  }
  return std::string_view::npos;
}

}  // namespace

std::string_view CppName::without_template_arguments() const {
  const std::string_view name = qualified;
  return is_template() ? name.substr(0, opening_bracket(name, '<', '>')) : name;
}

std::string_view CppName::base() const {
  const std::string_view name = without_template_arguments();
  const size_t scope_end = name.rfind("::");
  return scope_end == std::string_view::npos ? name : name.substr(scope_end + 2);
}

std::string_view CppName::without_return_type() const {
  const size_t list = opening_bracket(full, '(', ')');
  if (list == std::string::npos || list < qualified.size()) return full;
  return std::string_view(full).substr(list - qualified.size());
}

std::optional<std::vector<std::string_view>> CppName::parameter_types() const {
  const size_t open = opening_bracket(full, '(', ')');
  if (!full.ends_with(')') || open == std::string::npos) return std::nullopt;
  const std::string_view list = std::string_view(full).substr(open + 1, full.size() - open - 2);

  std::vector<std::string_view> types;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i < list.size()) depth += depth_change(list[i]);
    if (depth < 0) return std::nullopt;  // an operator in a template argument
    if (i < list.size() && (list[i] != ',' || depth != 0)) continue;
    const std::string_view type = trim(list.substr(start, i - start));
    if (!type.empty()) types.push_back(type);  // an empty parameter pack leaves a gap
    start = i + 1;
  }
  if (depth != 0) return std::nullopt;
  return types;
}

std::optional<CppName> demangle(const std::string& symbol) {
  const size_t start = mangled_part(symbol);
  if (symbol.size() > limits::kMangledNameBytes || symbol.compare(start, 2, "_Z") != 0) return std::nullopt;
  std::optional<std::string> full = run_demangler(&symbol[start], DMGL_PARAMS);
  std::optional<std::string> qualified = run_demangler(&symbol[start], 0);
  if (!full || !qualified) return std::nullopt;
  return CppName{.full = std::move(*full), .qualified = std::move(*qualified)};
}

std::optional<std::string> demangle_data_name(const std::string& symbol) {
  const size_t start = mangled_part(symbol);
  const std::string plain = symbol.substr(start);
  if (symbol.size() > limits::kMangledNameBytes || !plain.starts_with("_Z"))
    return start != 0 && !plain.empty() ? std::optional(plain) : std::nullopt;
  std::optional<std::string> name = run_demangler(plain.c_str(), DMGL_PARAMS);
  // nvcc wraps what is private to a file in a namespace that the source does not have.
  if (name && name->starts_with("_INTERNAL_") && name->find("::") != std::string::npos)
    name->erase(0, name->find("::") + 2);
  return name;
}

// Each mark starts a part of the name that holds hashes. In a mangled name, the number before the mark is the
// length of that part. Within it, the words that are all hexadecimal digits are dropped.
std::string without_hashes(std::string symbol) {
  for (const std::string_view mark : {"_GLOBAL__N_", "_INTERNAL_", "__nv_static_"}) {
    for (size_t at = symbol.find(mark); at != symbol.npos; at = symbol.find(mark, at + 1)) {
      const size_t digits = at == 0 ? 0 : symbol.find_last_not_of("0123456789", at - 1) + 1;
      const uint64_t length =
          parse_unsigned(std::string_view(symbol).substr(digits, at - digits)).value_or(0);
      const size_t end = length != 0 && length <= symbol.size() - at ? at + length : symbol.find("__Z", at);
      std::string kept;
      for (const std::string_view word : split(std::string_view(symbol).substr(at, end - at), '_')) {
        if (word.find_first_not_of("0123456789abcdef") != word.npos) kept += fmt::format("_{}", word);
      }
      symbol.replace(digits, std::min(end, symbol.size()) - digits, kept);
      at = digits + kept.size();
    }
  }
  return symbol.substr(0, std::min(symbol.find(".intern."), symbol.find(".static.")));
}

std::string plain_variable_name(const std::string& symbol) {
  // The linker tells the namesakes of several files apart by what follows a dollar sign.
  const std::string mangled = symbol.substr(0, symbol.find('$', 1));
  const std::string name = mangled.size() <= limits::kMangledNameBytes
                               ? run_demangler(mangled.c_str(), DMGL_PARAMS).value_or(symbol)
                               : symbol;
  const size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

}  // namespace kernspect
