#include "sidecar/json_file.hpp"

#include <algorithm>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kDeepest = 100;
constexpr size_t kMostKeys = 1024;  // in one object, since the library finds a key by trying each

// Requires: a string starts at `at`.
size_t end_of_string(std::string_view text, size_t at) {
  assert(text[at] == '"');
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

size_t skip_separators(std::string_view plain, size_t at) {
  return plain.find_first_not_of(" \t\r\n,:", at);
}

// Requires: `plain` is valid JSON, and a value starts at `at`.
size_t end_of_value(std::string_view plain, size_t at) {
  if (plain[at] == '"') return end_of_string(plain, at);
  if (plain[at] != '{' && plain[at] != '[')
    return std::min(plain.find_first_of(" \t\r\n,]}", at), plain.size());
  size_t depth = 0;
  do {
    const char c = plain[at];
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    at = c == '"' ? end_of_string(plain, at) : at + 1;
  } while (depth > 0);
  return at;
}

std::string unquoted(std::string_view quoted) {
  if (quoted.find('\\') == std::string_view::npos) return std::string(quoted.substr(1, quoted.size() - 2));
  return Json::parse(quoted).get<std::string>();
}

// Returns where the value of `key` starts.
// Requires: `plain` is valid JSON.
std::optional<size_t> find_member(std::string_view plain, std::string_view key) {
  size_t at = skip_separators(plain, 0);
  if (plain[at] != '{') return std::nullopt;
  for (at = skip_separators(plain, at + 1); plain[at] != '}';) {
    const size_t key_end = end_of_string(plain, at);
    const size_t value = skip_separators(plain, key_end);
    if (unquoted(plain.substr(at, key_end - at)) == key) return value;
    at = skip_separators(plain, end_of_value(plain, value));
  }
  return std::nullopt;
}

// Returns the JSON library's message without the code and the place that it starts with.
std::string reason_of(std::string_view what) {
  for (const std::string_view marker : {" - ", "] "}) {
    if (const size_t at = what.find(marker); at != std::string_view::npos)
      return printable(what.substr(at + marker.size(), 200));
  }
  return printable(what);
}

class Rewriter {
 public:
  explicit Rewriter(std::string_view text) : text_(text) {}

  void rewrite(const Json& old, const JsonSpan& span, const Json& wanted) {
    if (old == wanted) return;
    if (!only_grows(old, wanted))
      return replace(span.begin, span.end, format_json(wanted, indent_at(span.key)));
    size_t index = 0;
    for (auto member = old.begin(); member != old.end(); ++member, ++index) {
      rewrite(*member, span.children[index], old.is_object() ? wanted[member.key()] : wanted[index]);
    }
    append_new(old, span.children.back(), wanted);
  }

  std::string finish() { return result_ + std::string(text_.substr(copied_)); }

 private:
  static bool only_grows(const Json& old, const Json& wanted) {
    if (!old.is_structured() || old.empty() || old.type() != wanted.type() || wanted.size() < old.size())
      return false;
    for (auto member = old.begin(); old.is_object() && member != old.end(); ++member) {
      if (!wanted.contains(member.key())) return false;
    }
    return true;
  }

  size_t line_start(size_t offset) const { return lines_.line_start(text_, offset); }
  size_t indent_at(size_t offset) const {
    return text_.find_first_not_of(" \t", line_start(offset)) - line_start(offset);
  }

  // Adds the members that `old` lacks after its last one. A comment after that member stays on its line.
  void append_new(const Json& old, const JsonSpan& last, const Json& wanted) {
    const size_t indent = indent_at(last.key);
    const bool has_own_line = line_start(last.key) + indent == last.key;
    const std::string gap = has_own_line ? "\n" + std::string(indent, ' ') : " ";
    std::vector<std::string> added;
    size_t index = 0;
    for (auto member = wanted.begin(); member != wanted.end(); ++member, ++index) {
      if (old.is_object() ? old.contains(member.key()) : index < old.size()) continue;
      added.push_back(gap + (old.is_object() ? dump(member.key()) + ": " : "") +
                      format_json(*member, indent));
    }
    if (added.empty()) return;
    const size_t line_end =
        has_own_line ? std::min(text_.find_first_of("\r\n", last.end), text_.size()) : last.end;
    const bool has_comment =
        has_own_line && trim(text_.substr(last.end, line_end - last.end)).starts_with("//");
    const size_t next_line = text_.find_first_not_of(kBlanks, line_end);
    const size_t at =
        has_comment && next_line != std::string_view::npos && text_[next_line] != ',' ? line_end : last.end;
    replace(last.end, last.end, ",");
    replace(at, at, join(added, ","));
  }

  void replace(size_t begin, size_t end, std::string_view with) {
    result_ += text_.substr(copied_, begin - copied_);
    for (const char c : with) result_ += c == '\n' && uses_crlf_ ? "\r\n" : std::string(1, c);
    copied_ = end;
  }

  std::string_view text_;
  bool uses_crlf_ = text_.find("\r\n") != std::string_view::npos;
  LineIndex lines_;
  std::string result_;
  size_t copied_ = 0;
};

}  // namespace

JsonFile::JsonFile(const Blob& content, std::string name, std::string_view deferred_key)
    : name_(std::move(name)) {
  if (content.size() > value_of(Limit::SidecarBytes)) {
    throw Error(ErrorCode::LimitExceeded, {name_}, "this file is {} bytes; {}", content.size(),
                explain(Limit::SidecarBytes));
  }
  content_ = decode_text(content, name_);
  text_ = content_.text();
  std::string plain = without_extensions({0, text_.size()});
  if (trim(plain).empty()) fail(0, "the file is empty; expected a JSON object");
  if (!deferred_key.empty()) defer_list(plain, deferred_key);
  parse(plain, nullptr);
  size_t at = 0;
  span_ = find_spans(plain, at);
}

JsonFile::JsonFile(const JsonFile& whole, Range part)
    : name_(whole.name_),
      content_(whole.content_),
      text_(whole.text_),
      start_(part.begin),
      lines_(whole.lines_) {
  const std::string plain = without_extensions(part);
  parse(plain, nullptr);
  size_t at = 0;
  span_ = find_spans(plain, at);
}

void JsonFile::parse(const std::string& plain, const Json::parser_callback_t& filter) {
  try {
    root_ = Json::parse(plain, filter);
  } catch (const Json::parse_error& error) {
    fail(start_ + std::min(error.byte, plain.size()) - 1, reason_of(error.what()));
  } catch (const Json::exception& error) {
    fail(start_, reason_of(error.what()));
  }
}

// Notes where each item of the list lies, and replaces the items in `plain` with spaces, so that every offset
// stays.
void JsonFile::defer_list(std::string& plain, std::string_view key) {
  // Parsing tells what is wrong, and keeps nothing on the way there.
  if (!Json::accept(plain)) parse(plain, [](int, Json::parse_event_t, Json&) { return false; });
  const std::optional<size_t> list = find_member(plain, key);
  if (!list || plain[*list] != '[') return;
  size_t at = skip_separators(plain, *list + 1);
  for (; plain[at] == '{'; at = skip_separators(plain, deferred_.back().end))
    deferred_.push_back({at, end_of_value(plain, at)});
  if (plain[at] != ']') return deferred_.clear();
  std::fill(&plain[*list + 1], &plain[at], ' ');
}

JsonFile JsonFile::parse_deferred(size_t index) const {
  return {*this, deferred_.at(index)};
}

std::optional<std::string> JsonFile::peek_deferred(size_t index, std::string_view key) const {
  const Range item = deferred_.at(index);
  std::string_view plain = text_.substr(item.begin, item.end - item.begin);
  // Trailing commas do not disturb the search, so only an item that may have a comment needs cleaning.
  const std::string cleaned = plain.find('/') != std::string_view::npos ? without_extensions(item) : "";
  if (!cleaned.empty()) plain = cleaned;
  const std::optional<size_t> value = find_member(plain, key);
  if (!value || plain[*value] != '"') return std::nullopt;
  return unquoted(plain.substr(*value, end_of_string(plain, *value) - *value));
}

void JsonFile::check_counts(size_t at, std::vector<size_t>& key_counts) const {
  const char c = text_[at];
  if (c == '{' || c == '[') key_counts.push_back(0);
  if (key_counts.empty()) return;
  if (key_counts.size() > kDeepest) fail(at, fmt::format("this is nested more than {} deep", kDeepest));
  if (c == ':' && ++key_counts.back() > kMostKeys)
    fail(at, fmt::format("this object has more than {} keys", kMostKeys));
  if (c == '}' || c == ']') key_counts.pop_back();
}

// Returns the range as standard JSON. Comments and trailing commas become spaces, so that every offset stays.
std::string JsonFile::without_extensions(Range range) const {
  std::string plain(text_.substr(range.begin, range.end - range.begin));
  size_t last = 0;  // the last two characters that were not blank
  size_t before_last = 0;
  std::vector<size_t> key_counts;  // of the objects and lists that are open
  for (size_t at = 0; at < plain.size();) {
    if (plain[at] == ' ') {  // most of an indented file
      ++at;
      continue;
    }
    const std::string_view rest = std::string_view(plain).substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const size_t length = rest[1] == '/' ? std::min(rest.find('\n'), rest.size()) : rest.find("*/", 2);
      if (length == std::string_view::npos) fail(range.begin + at, "this comment never ends");
      const size_t blanks = length + (rest[1] == '*' ? 2 : 0);
      plain.replace(at, blanks, blanks, ' ');
      continue;
    }
    if (rest[0] == '\0') fail(range.begin + at, "a NUL byte cannot be part of JSON");
    check_counts(range.begin + at, key_counts);
    const bool closes = rest[0] == '}' || rest[0] == ']';
    if (closes && plain[last] == ',' && plain[before_last] != '[' && plain[before_last] != '{')
      plain[last] = ' ';
    if (kBlanks.find(rest[0]) == std::string_view::npos) before_last = std::exchange(last, at);
    at = rest[0] == '"' ? end_of_string(plain, at) : at + 1;
  }
  return plain;
}

// Requires: `plain` is valid JSON.
JsonSpan JsonFile::find_spans(std::string_view plain, size_t& at) const {
  at = skip_separators(plain, at);
  JsonSpan span{.key = start_ + at, .begin = start_ + at};
  const char opening = plain[at];
  if (opening != '{' && opening != '[') {
    at = end_of_value(plain, at);
    span.end = start_ + at;
    return span;
  }
  std::set<std::string> keys;
  for (at = skip_separators(plain, at + 1); plain[at] != '}' && plain[at] != ']';
       at = skip_separators(plain, at)) {
    const size_t key = at;
    if (opening == '{') {
      at = end_of_string(plain, at);
      const std::string_view quoted = plain.substr(key, at - key);
      if (!keys.insert(unquoted(quoted)).second)
        fail(start_ + key, fmt::format("the key {} appears twice", quoted));
    }
    span.children.push_back(find_spans(plain, at));
    span.children.back().key = start_ + key;
  }
  span.end = start_ + ++at;
  return span;
}

Diagnostic JsonFile::at(size_t offset) const {
  constexpr size_t kLongestShown = 400;
  const size_t start = lines_.line_start(text_, offset);
  std::string_view line = text_.substr(start, kLongestShown + 1);
  line = line.substr(0, std::min(line.find('\r'), line.find('\n')));
  return {.code = ErrorCode::ParameterMismatch,
          .place = {name_, lines_.line_number(text_, offset), static_cast<uint32_t>(offset - start + 1)},
          .source_line = std::string(line.size() <= kLongestShown ? line : "")};
}

void JsonFile::fail(size_t offset, std::string message) const {
  Diagnostic diagnostic = at(offset);
  diagnostic.code = ErrorCode::JsonSyntax;
  diagnostic.message = std::move(message);
  throw Error(std::move(diagnostic));
}

std::string JsonFile::rewritten(const Json& wanted) const {
  Rewriter rewriter(text_);
  rewriter.rewrite(root_, span_, wanted);
  return rewriter.finish();
}

}  // namespace kernspect
