#include "report/suppressions.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "model/cpp_name.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kBlanks = " \t";

// Takes the first word off `rest`. Blanks within the brackets of a C++ name do not end it.
std::string take_word(std::string_view& rest) {
  size_t end = 0;
  for (int depth = 0; end < rest.size() && (depth > 0 || kBlanks.find(rest[end]) == std::string_view::npos);
       ++end) {
    if (rest[end] == '<' || rest[end] == '(') ++depth;
    if (rest[end] == '>' || rest[end] == ')') --depth;
  }
  const std::string_view word = rest.substr(0, end);
  rest = trim(rest.substr(end));
  return std::string(word);
}

std::string_view without_comment(std::string_view line) {
  for (size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || kBlanks.find(line[at - 1]) != std::string_view::npos) return trim(line.substr(0, at));
  }
  return trim(line);
}

bool fits_glob(const std::string& pattern, std::string_view text) {
  return pattern == text || ::fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

bool names_kernel(const std::string& pattern, const std::string& symbol) {
  const std::optional<CppName> cpp = demangle(symbol);
  if (!cpp) return fits_glob(pattern, symbol);
  const std::array<std::string_view, 5> names = {symbol, cpp->base(), cpp->without_template_arguments(),
                                                 cpp->qualified, cpp->without_return_type()};
  return std::ranges::any_of(names, [&pattern](std::string_view name) { return fits_glob(pattern, name); });
}

}  // namespace

Suppressions::Suppressions(std::string_view text, const std::string& name) {
  uint32_t number = 0;
  for (const std::string_view raw : split(text, '\n')) {
    const Place place{name, ++number};
    if (std::ranges::any_of(trim(raw), [](unsigned char c) { return c < ' ' && c != '\t'; }))
      throw Error(ErrorCode::InvalidArgument, place,
                  "this line has a control character in it; lines must end with a line feed");
    const std::string_view line = without_comment(raw);
    if (line.empty()) continue;
    std::string_view rest = line;
    const std::string kind = to_lower(take_word(rest));
    Rule rule{parse_finding_kind(kind), take_word(rest), std::string(rest)};
    if (!rule.kind && kind != "*") {
      throw Error(ErrorCode::InvalidArgument, place,
                  "a rule must start with a kind of finding, such as race, uninitialized or leak, or with *, "
                  "but this starts with '{}'",
                  printable(kind));
    }
    if (!is_plain_ascii(rule.kernel) ||
        (rule.kernel.find_first_of("./") != std::string::npos && rule.file.empty())) {
      throw Error(ErrorCode::InvalidArgument, place,
                  "'{}' is no kernel's name; a rule is a kind, a kernel or *, and then a place",
                  printable(rule.kernel));
    }
    if (const size_t colon = rest.rfind(':'); colon != std::string_view::npos) {
      const std::optional<uint64_t> line_number = parse_unsigned(trim(rest.substr(colon + 1)));
      if (!line_number || *line_number == 0 || *line_number > UINT32_MAX)
        throw Error(ErrorCode::InvalidArgument, place, "a place must be FILE or FILE:LINE, but is '{}'",
                    printable(rest));
      rule.file = trim(rest.substr(0, colon));
      rule.line = static_cast<uint32_t>(*line_number);
    }
    if (rule.file.starts_with("./")) rule.file.erase(0, 2);
    rules_.push_back(std::move(rule));
    text_ += fmt::format("{}\n", line);
  }
}

Suppressions Suppressions::read(const std::string& path) {
  // The rules reach a program's descendants through their environment, which has room for about this much.
  constexpr size_t kMostBytes = 100'000;
  Suppressions rules(decode_text(read_file(path), path).text(), path);
  if (rules.text_.size() <= kMostBytes) return rules;
  throw Error(ErrorCode::InvalidArgument, {path}, "its rules have {} bytes, but may have at most {}",
              rules.text_.size(), kMostBytes);
}

bool Suppressions::is_at(const Rule& rule, const ThreadPlace& place) {
  const auto is_there = [&rule](const SourceFrame& frame) {
    return (rule.line == 0 || rule.line == frame.line) &&
           (fits_glob(rule.file, frame.file) || fits_glob("*/" + rule.file, frame.file));
  };
  return is_there({place.file, place.line}) || std::ranges::any_of(place.callers, is_there);
}

bool Suppressions::silences(const Finding& finding) const {
  return finding.kind && std::ranges::any_of(rules_, [&finding](const Rule& rule) {
           const auto is_in_kernel = [&rule](const ThreadPlace& place) {
             return !place.kernel.empty() && names_kernel(rule.kernel, place.kernel);
           };
           if (rule.kind && rule.kind != finding.kind) return false;
           if (!rule.kernel.empty() && !names_kernel(rule.kernel, finding.kernel) &&
               std::ranges::none_of(finding.places, is_in_kernel))
             return false;
           return rule.file.empty() || rule.file == "*" ||
                  std::ranges::any_of(finding.places,
                                      [&rule](const ThreadPlace& place) { return is_at(rule, place); });
         });
}

}  // namespace kernspect
