#include "base/json.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace kernspect {
namespace {

// JSON lets DEL and the controls from U+0080 to U+009F stand as they are, but a terminal obeys them.
std::string escape_high_controls(std::string_view json) {
  std::string escaped;
  for (size_t i = 0; i < json.size(); ++i) {
    const bool is_high = json[i] == '\xc2' && static_cast<uint8_t>(json[i + 1]) < 0xa0;
    if (is_high) ++i;
    if (is_high || json[i] == '\x7f') {
      escaped += fmt::format("\\u{:04x}", static_cast<uint8_t>(json[i]));
    } else {
      escaped += json[i];
    }
  }
  return escaped;
}

}  // namespace

std::string dump(const Json& value) {
  std::string json = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (is_plain_ascii(json)) return json;
  return escape_high_controls(json);
}

std::string format_json(const Json& value, size_t indent) {
  if (!value.is_structured() || value.empty()) return dump(value);
  const bool is_flat = value.is_array() && std::ranges::none_of(value, &Json::is_structured);
  const std::string gap = is_flat ? "" : "\n" + std::string(indent + 2, ' ');
  std::vector<std::string> members;
  for (auto member = value.begin(); member != value.end(); ++member) {
    members.push_back(gap + (value.is_object() ? dump(member.key()) + ": " : "") +
                      format_json(*member, indent + 2));
  }
  const std::string inside =
      is_flat ? join(members, ", ") : join(members, ",") + "\n" + std::string(indent, ' ');
  return value.is_object() ? "{" + inside + "}" : "[" + inside + "]";
}

}  // namespace kernspect
