#include "base/json.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect {

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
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
