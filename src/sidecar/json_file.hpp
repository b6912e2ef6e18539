// JSON as people edit it: with comments and trailing commas, and with a place for every value.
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
  // Throws JsonSyntax, with the line and column.
  JsonFile(const Blob& content, std::string name);

  const Json& root() const { return root_; }
  const JsonSpan& root_span() const { return span_; }

  // A diagnostic with no message yet.
  Diagnostic at(size_t offset) const;

  // The text, changed as little as will make it hold `wanted`, so that comments and layout stay.
  std::string rewritten(const Json& wanted) const;

 private:
  [[noreturn]] void fail(size_t offset, std::string message) const;
  void check_counts(size_t at, std::vector<size_t>& key_counts) const;
  std::string without_extensions() const;
  JsonSpan find_spans(std::string_view plain, size_t& at) const;

  std::string name_;
  std::string text_;
  LineIndex lines_;
  Json root_;
  JsonSpan span_;
};

}  // namespace kernspect
