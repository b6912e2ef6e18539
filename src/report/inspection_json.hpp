// The JSON forms of kernels, images and diagnostics. docs/json.md lists their keys.
#pragma once

#include "base/json.hpp"
#include "loader/binary.hpp"
#include "model/finding.hpp"

namespace kernspect {

inline constexpr uint32_t kDocumentFormat = 1;

using TextSink = std::function<void(std::string_view)>;

// Returns {"document": kind, "format": 1, "errors": [...], "warnings": [...]}.
Json start_document(std::string_view kind, const Diagnostics& diagnostics = {});

// Adds `finding`, which the last of the document's errors is about, to that error and to "findings".
void add_finding(const Finding& finding, Json& document);

Json describe_as_json(const Diagnostic& diagnostic);
Json describe_as_json(std::span<const ThreadPlace> threads);
Json describe_as_json(const Kernel& kernel, bool with_parameters);
Json describe_as_json(const ModuleVariable& variable);
Json describe_as_json(const Image& image);
Json describe_as_json(const Statistics& statistics);

struct JsonList {
  std::string_view key;
  size_t count = 0;
  std::function<Json(size_t)> item;
};

// Writes `document` with one more key, a list. The items are made one by one, since those of a large
// library would not fit in memory together.
void write_with_list(const Json& document, std::string_view key, size_t count,
                     const std::function<Json(size_t)>& item, const TextSink& write);
void write_with_lists(const Json& document, std::span<const JsonList> lists, const TextSink& write);

}  // namespace kernspect
