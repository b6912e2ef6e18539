// Slow to compile: include it only where JSON is read or written.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace kernspect {

using Json = nlohmann::ordered_json;

// Returns `value` on one line. Bytes that are not UTF-8 are replaced, and control characters are escaped.
std::string dump(const Json& value);

// Returns `value` indented for people to read. A list of numbers or words stays on one line.
std::string format_json(const Json& value, size_t indent = 0);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
Json text_or_null(const std::optional<T>& value) {
  return value ? Json(to_string(*value)) : Json();
}

}  // namespace kernspect
