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
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

// The library's messages start with a code and a place of their own.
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

  // A comment after the last member stays on that member's line.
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

JsonFile::JsonFile(const Blob& content, std::string name) : name_(std::move(name)) {
  if (content.size() > value_of(Limit::SidecarBytes)) {
    throw Error(ErrorCode::LimitExceeded, {name_}, "this file is {} bytes; {}", content.size(),
                explain(Limit::SidecarBytes));
  }
  text_ = decode_text(content).text();
  const std::string plain = without_extensions();
  if (trim(plain).empty()) fail(0, "the file is empty; expected a JSON object");
  try {
    root_ = Json::parse(plain);
  } catch (const Json::parse_error& error) {
    fail(std::min(error.byte, text_.size()) - 1, reason_of(error.what()));
  } catch (const Json::exception& error) {
    fail(0, reason_of(error.what()));
  }
  size_t at = 0;
  span_ = find_spans(plain, at);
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

// Comments and trailing commas become spaces, so that every offset stays.
std::string JsonFile::without_extensions() const {
  std::string plain = text_;
  size_t last = 0;  // the last two characters that were not blank
  size_t before_last = 0;
  std::vector<size_t> key_counts;  // of the objects and lists that are open
  for (size_t at = 0; at < plain.size();) {
    const std::string_view rest = std::string_view(plain).substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const size_t length = rest[1] == '/' ? std::min(rest.find('\n'), rest.size()) : rest.find("*/", 2);
      if (length == std::string_view::npos) fail(at, "this comment never ends");
      const size_t blanks = length + (rest[1] == '*' ? 2 : 0);
      plain.replace(at, blanks, blanks, ' ');
      continue;
    }
    if (rest[0] == '\0') fail(at, "a NUL byte cannot be part of JSON");
    check_counts(at, key_counts);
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
  const auto skip_separators = [&] { at = plain.find_first_not_of(" \t\r\n,:", at); };
  skip_separators();
  JsonSpan span{.key = at, .begin = at};
  const char opening = plain[at];
  if (opening != '{' && opening != '[') {
    span.end = at = opening == '"' ? end_of_string(plain, at)
                                   : std::min(plain.find_first_of(" \t\r\n,]}", at), plain.size());
    return span;
  }
  std::set<std::string> keys;
  ++at;
  for (skip_separators(); plain[at] != '}' && plain[at] != ']'; skip_separators()) {
    const size_t key = at;
    if (opening == '{') {
      at = end_of_string(plain, at);
      const std::string_view quoted = plain.substr(key, at - key);
      if (!keys.insert(Json::parse(quoted).get<std::string>()).second)
        fail(key, fmt::format("the key {} appears twice", quoted));
    }
    span.children.push_back(find_spans(plain, at));
    span.children.back().key = key;
  }
  span.end = ++at;
  return span;
}

Diagnostic JsonFile::at(size_t offset) const {
  constexpr size_t kLongestShown = 400;
  const size_t start = lines_.line_start(text_, offset);
  std::string_view line = std::string_view(text_).substr(start, kLongestShown + 1);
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
