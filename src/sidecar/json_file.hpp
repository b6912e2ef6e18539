// JSON as people edit it: with comments and trailing commas, and with a place for every value.
// This header is heavy, so it stays within the sidecar layer.
#pragma once

#include <nlohmann/json.hpp>

#include "base/blob.hpp"
#include "base/error.hpp"

namespace kernspect {

using Json = nlohmann::ordered_json;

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
  std::string without_extensions() const;
  JsonSpan find_spans(std::string_view plain, size_t& at) const;

  std::string name_;
  std::string text_;
  Json root_;
  JsonSpan span_;
};

// Indented, with a list of numbers or words on one line.
std::string format_json(const Json& value, size_t indent = 0);

}  // namespace kernspect
