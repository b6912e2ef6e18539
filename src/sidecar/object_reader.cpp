#include "sidecar/object_reader.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect {
namespace {

// Accepts 4.0 as well as 4, since some programs write every number with a fraction.
std::optional<uint32_t> to_count(const Json& value) {
  if (!value.is_number()) return std::nullopt;
  const auto number = value.get<double>();
  if (number < 0 || number > UINT32_MAX || number != static_cast<uint32_t>(number)) return std::nullopt;
  return static_cast<uint32_t>(number);
}

std::optional<std::string> to_text(const Json& value) {
  return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

Json as_list(const Json& value) {
  return value.is_array() ? value : Json::array({value});
}

std::optional<Dim3> to_dims(const Json& value) {
  const Json list = as_list(value);
  if (list.empty() || list.size() > 3) return std::nullopt;
  std::array<uint32_t, 3> axes = {1, 1, 1};
  for (size_t i = 0; i < list.size(); ++i) axes[i] = to_count(list[i]).value_or(0);
  if (std::ranges::count(axes, 0) > 0) return std::nullopt;
  return Dim3{axes[0], axes[1], axes[2]};
}

std::optional<std::vector<std::string>> to_expressions(const Json& value) {
  std::vector<std::string> expressions;
  for (const Json& item : as_list(value)) {
    if (!item.is_string() && !item.is_number_unsigned()) return std::nullopt;
    expressions.push_back(to_text(item).value_or(item.dump()));
  }
  return expressions.empty() ? std::nullopt : std::optional(expressions);
}

}  // namespace

const JsonSpan& ObjectReader::span_of(const std::string& key) const {
  size_t index = 0;
  for (auto member = object_.begin(); member.key() != key; ++member) ++index;
  return span_.children[index];
}

void ObjectReader::report(Diagnostic where, std::string message, Severity severity) {
  where.severity = severity;
  where.code = ErrorCode::ValidationFailed;
  where.message = std::move(message);
  diagnostics_.push_back(std::move(where));
}

template <class T, class Convert>
void ObjectReader::read_as(const std::string& key, Stated<T>& out, std::string_view expected,
                           const Convert& convert) {
  constexpr size_t kLongestShown = 60;
  known_keys_.push_back(key);
  if (!has(key) || object_[key].is_null()) return;
  const Diagnostic where = file_.at(span_of(key).begin);
  std::optional<T> value = convert(object_[key]);
  if (!value) {
    const std::string found = printable(object_[key].dump().substr(0, kLongestShown));
    return report(where, fmt::format("\"{}\" must be {}, but is {}", key, expected, found));
  }
  out = {true, std::move(*value), where};
}

void ObjectReader::read(const std::string& key, Stated<std::string>& out) {
  read_as(key, out, "text", to_text);
}

void ObjectReader::read(const std::string& key, Stated<bool>& out) {
  read_as(key, out, "true or false", [](const Json& value) {
    return value.is_boolean() ? std::optional(value.get<bool>()) : std::nullopt;
  });
}

void ObjectReader::read(const std::string& key, Stated<uint32_t>& out) {
  read_as(key, out, "a whole number from 0 to 4294967295", to_count);
}

void ObjectReader::read(const std::string& key, Stated<int64_t>& out) {
  read_as(key, out, "a whole number", [](const Json& value) {
    return value.is_number_integer() ? std::optional(value.get<int64_t>()) : std::nullopt;
  });
}

void ObjectReader::read(const std::string& key, Stated<Dim3>& out) {
  read_as(key, out, "one to three whole numbers above 0", to_dims);
}

void ObjectReader::read(const std::string& key, Stated<ScalarType>& out) {
  if (has(key) && to_lower(to_text(object_[key]).value_or("")) == "unknown")
    return known_keys_.push_back(key);
  read_as(key, out, "a type such as f32, s64 or u8",
          [](const Json& value) { return parse_scalar_type(to_text(value).value_or("")); });
}

void ObjectReader::read(const std::string& key, Stated<Direction>& out) {
  read_as(key, out, "in, out, inout, unused or unknown",
          [](const Json& value) { return parse_direction(to_text(value).value_or("")); });
}

void ObjectReader::read_expressions(const std::string& key, Stated<std::vector<std::string>>& out) {
  read_as(key, out, "an expression, or a list of them", to_expressions);
}

void ObjectReader::read_objects(const std::string& key, Stated<std::vector<ObjectReader>>& out) {
  read_as(key, out, "a list of objects", [&](const Json& list) -> std::optional<std::vector<ObjectReader>> {
    if (!list.is_array() || !std::ranges::all_of(list, &Json::is_object)) return std::nullopt;
    std::vector<ObjectReader> readers;
    readers.reserve(list.size());
    for (size_t i = 0; i < list.size(); ++i)
      readers.emplace_back(file_, list[i], span_of(key).children[i], diagnostics_);
    return readers;
  });
}

void ObjectReader::read_object(const std::string& key, Stated<std::vector<ObjectReader>>& out) {
  read_as(key, out, "an object", [&](const Json& object) -> std::optional<std::vector<ObjectReader>> {
    if (!object.is_object()) return std::nullopt;
    return std::vector{ObjectReader(file_, object, span_of(key), diagnostics_)};
  });
}

Json ObjectReader::finish(const std::vector<std::string>& other_known_keys) {
  std::vector<std::string> known = known_keys_;
  known.insert(known.end(), other_known_keys.begin(), other_known_keys.end());
  Json rest = Json::object();
  for (const auto& [key, value] : object_.items()) {
    if (std::ranges::count(known_keys_, key) > 0) continue;
    rest[key] = value;
    if (std::ranges::count(known, key) > 0) continue;
    if (const std::optional<std::string> meant = find_slip(key, known)) {
      report(file_.at(span_of(key).key),
             fmt::format("unknown key \"{}\"; did you mean \"{}\"?", printable(key), *meant),
             Severity::Warning);
    }
  }
  return rest;
}

}  // namespace kernspect
