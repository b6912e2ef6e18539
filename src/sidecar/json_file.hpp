// JSON as people edit it: with comments and trailing commas, and with a place for every value.
//
// A parsed value takes some thirty times the memory of its text, and a sidecar may describe a hundred
// thousand kernels of which a launch needs one. So one list can be deferred: its syntax is checked, but each
// of its items is parsed only when it is asked for.
#pragma once

#include "base/blob.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/line_index.hpp"

namespace kernspect {

// Where one value lies in the text. Its children are in the order of the value's own.
struct JsonSpan {
  size_t key = 0;  // `begin`, unless it is a member of an object
  size_t begin = 0;
  size_t end = 0;
  std::vector<JsonSpan> children = {};
};

class JsonFile {
 public:
  // Throws JsonSyntax, with the line and column. If the root's member `deferred_key` is a list of objects,
  // root() shows it as empty.
  JsonFile(const Blob& content, std::string name, std::string_view deferred_key = {});

  size_t deferred_count() const { return deferred_.size(); }

  // Returns a file whose root is one item of the deferred list. Throws if the item repeats a key.
  JsonFile parse_deferred(size_t index) const;

  // Returns an item's member `key`, if that is a string, without parsing the rest of the item.
  std::optional<std::string> peek_deferred(size_t index, std::string_view key) const;

  const Json& root() const { return root_; }
  const JsonSpan& root_span() const { return span_; }

  // Returns a diagnostic for that place in the text, whose message the caller fills in.
  Diagnostic at(size_t offset) const;

  // Returns the text with the fewest changes that make it hold `wanted`, so that comments and layout stay.
  std::string rewritten(const Json& wanted) const;

 private:
  struct Range {
    size_t begin = 0;
    size_t end = 0;
  };

  JsonFile(const JsonFile& whole, Range part);

  [[noreturn]] void fail(size_t offset, std::string message) const;
  void check_counts(size_t at, std::vector<size_t>& key_counts) const;
  std::string without_extensions(Range range) const;
  void defer_list(std::string& plain, std::string_view key);
  void parse(const std::string& plain, const Json::parser_callback_t& filter);
  JsonSpan find_spans(std::string_view plain, size_t& at) const;

  std::string name_;
  Blob content_;
  std::string_view text_;
  size_t start_ = 0;  // of the part of the text that is the root
  LineIndex lines_;
  Json root_;
  JsonSpan span_;
  std::vector<Range> deferred_;
};

}  // namespace kernspect
