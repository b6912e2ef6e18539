#include "bind/names.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect::binding {
namespace {

// C# allows only 511 characters, and the name of a template's instance may have thousands.
constexpr size_t kLongestIdentifier = 120;
constexpr size_t kLongestComment = 400;

// A C header is also read by C++ compilers, so one list serves both.
constexpr std::string_view kCKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return "
    "co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert decltype "
    "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if "
    "import inline int long module mutable namespace new noexcept not not_eq nullptr operator or or_eq "
    "private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof static "
    "static_assert static_cast struct switch template this thread_local throw true try typedef typeid "
    "typename "
    "typeof typeof_unqual union unsigned using virtual void volatile while xor xor_eq";

// The macros of the compilers and of the C library that no rule in `may_be_macro` covers.
constexpr std::string_view kCMacros =
    "BUFSIZ CSIGNAL DEBUG HZ INFINITY MAX MAXFLOAT MIN MINSIGSTKSZ NAN NDEBUG NFDBITS NGREG NSIG NULL NZERO "
    "WCONTINUED WEOF WEXITED WEXITSTATUS WNOHANG WNOWAIT WSTOPPED WSTOPSIG WTERMSIG WUNTRACED "
    "I L_ctermid L_cuserid L_tmpnam P_tmpdir alloca assert assert_perror be16toh be32toh be64toh complex "
    "errno "
    "htobe16 htobe32 htobe64 htole16 htole32 htole64 i386 imaginary le16toh le32toh le64toh linux "
    "math_errhandling noreturn offsetof pthread_cleanup_pop pthread_cleanup_pop_restore_np "
    "pthread_cleanup_push "
    "pthread_cleanup_push_defer_np sa_handler sa_sigaction sched_priority st_atime st_ctime st_mtime stderr "
    "stdin stdout strdupa strndupa unix va_arg va_copy va_end va_start";

constexpr std::string_view kCSharpKeywords =
    "abstract as base bool break byte case catch char checked class const continue decimal default delegate "
    "do "
    "double else enum event explicit extern false finally fixed float for foreach goto if implicit in int "
    "interface internal is lock long namespace new null object operator out override params private "
    "protected "
    "public readonly ref return sbyte sealed short sizeof stackalloc static string struct switch this throw "
    "true try typeof uint ulong unchecked unsafe ushort using virtual void volatile while";

constexpr std::string_view kPythonKeywords =
    "False None True and as assert async await break class continue def del elif else except finally for "
    "from "
    "global if import in is lambda nonlocal not or pass raise return try while with yield";

bool is_lower_letter(char c) {
  return c >= 'a' && c <= 'z';
}

bool is_upper_letter(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_letter_or_digit(char c) {
  return is_lower_letter(c) || is_upper_letter(c) || (c >= '0' && c <= '9');
}

std::set<std::string> words_in(std::string_view text) {
  std::set<std::string> words;
  for (const std::string_view word : split(text, ' ')) words.emplace(word);
  return words;
}

// Returns true if `name` is spelled as a macro of the standard headers might be. Those define thousands,
// which is too many to list.
bool may_be_macro(const std::string& name) {
  if (name.ends_with('_')) return false;
  const auto starts_with_any = [&name](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&name](std::string_view each) { return name.starts_with(each); });
  };
  const bool is_in_capitals = name.size() > 2 && std::ranges::none_of(name, is_lower_letter);
  if (is_in_capitals &&
      (name.find('_') != std::string::npos || starts_with_any({"E", "SIG", "CMPLX", "SNAN", "WIF"})))
    return true;
  return name.ends_with("_t") || starts_with_any({"ks_", "KS_", "SYS_", "PRI", "SCN", "M_", "si_", "sigev_"});
}

bool is_reserved(const std::string& name, Language language) {
  static const std::set<std::string> kInC = words_in(std::string(kCKeywords) + " " + std::string(kCMacros));
  static const std::set<std::string> kInCSharp = words_in(kCSharpKeywords);
  static const std::set<std::string> kInPython = words_in(kPythonKeywords);
  if (language == Language::CSharp) return kInCSharp.contains(name);
  if (language == Language::Python) return kInPython.contains(name);
  return kInC.contains(name) || may_be_macro(name);
}

}  // namespace

std::string identifier(std::string_view name, Case style) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  if (name.starts_with(kAnonymous)) name.remove_prefix(kAnonymous.size());
  std::string result;
  bool starts_word = true;
  for (const char c : name) {
    if (result.size() >= kLongestIdentifier) break;
    if (is_letter_or_digit(c)) {
      if (starts_word && style == Case::Kept && !result.empty()) result += '_';
      result +=
          starts_word && style != Case::Kept && is_lower_letter(c) ? static_cast<char>(c - 'a' + 'A') : c;
    }
    starts_word = !is_letter_or_digit(c);
  }
  if (result.empty()) return style == Case::Pascal ? "Unnamed" : "unnamed";
  if (style == Case::Kept && name.ends_with('_')) result += '_';
  if (result[0] <= '9') result.insert(0, style == Case::Pascal ? "N" : "n");
  if (style == Case::Camel && is_upper_letter(result[0]))
    result[0] = static_cast<char>(result[0] - 'A' + 'a');
  return result;
}

Scope::Scope(Language language, std::string_view taken, const Scope* outer)
    : language_(language), outer_(outer), taken_(words_in(taken)) {}

bool Scope::is_free(const std::string& name) const {
  return !taken_.contains(name) &&
         (outer_ != nullptr ? outer_->is_free(name) : !is_reserved(name, language_));
}

std::string Scope::claim(std::string_view name, Case style, std::span<const std::string_view> suffixes) {
  const auto is_usable = [&](const std::string& candidate) {
    return is_free(candidate) && std::ranges::all_of(suffixes, [&](std::string_view suffix) {
             return !taken_.contains(candidate + std::string(suffix));
           });
  };
  std::string chosen = identifier(name, style);
  const std::string stem = chosen.ends_with('_') ? chosen : chosen + "_";
  if (!is_usable(chosen)) chosen = stem;
  for (size_t& number = last_numbers_.try_emplace(stem, 1).first->second; !is_usable(chosen);) {
    chosen = stem + std::to_string(++number);
    if (is_reserved(chosen, language_)) chosen += '_';
  }
  taken_.insert(chosen);
  for (const std::string_view suffix : suffixes) taken_.insert(chosen + std::string(suffix));
  return chosen;
}

std::vector<std::string> Scope::claim_all(const std::vector<std::string>& names, Case style) {
  std::vector<std::string> chosen(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (identifier(names[i], style) == names[i] && is_free(names[i])) chosen[i] = claim(names[i], style);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (chosen[i].empty()) chosen[i] = claim(names[i], style);
  }
  return chosen;
}

// A backslash would join the next line to a comment of C, and so would the trigraph for one.
std::string comment_text(std::string_view text) {
  std::string safe(text.substr(0, kLongestComment));
  std::ranges::replace_if(safe, [](char c) { return c < ' ' || c > '~' || c == '\\' || c == '?'; }, '_');
  return text.size() > kLongestComment ? safe + "..." : safe;
}

std::string string_literal(std::string_view text, Language language) {
  const bool has_trigraphs = language == Language::C || language == Language::Cpp;
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n' || (c == '?' && has_trigraphs)) literal += '\\';
    literal += c == '\n' ? 'n' : c;
  }
  return literal + '"';
}

}  // namespace kernspect::binding
