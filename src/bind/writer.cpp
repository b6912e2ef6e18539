#include "bind/writer.hpp"

#include "base/text.hpp"

namespace kernspect::binding {

void Code::add(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view each : split(text, '\n')) {
    if (!each.empty()) text_.append(static_cast<size_t>(indent_), ' ');
    text_.append(each).push_back('\n');
  }
}

// Python takes its encoding from a comment on the first two lines, so the file's name comes after those.
void Code::heading(std::string_view mark, const Interface& interface) {
  line("{0} Written by `kernspect bind`. Do not edit it, but write it again when a signature changes.\n{0}",
       mark);
  line("{} It binds the kernels of '{}'.", mark, comment_text(interface.source));
}

TypeNames name_types(const Interface& interface, Scope& scope, const std::string& prefix, Case style) {
  std::vector<const Type*> types;
  std::vector<std::string> wanted;
  for (const Type& type : interface.types.all()) {
    if (type.kind != TypeKind::Enum && type.kind != TypeKind::Record) continue;
    types.push_back(&type);
    wanted.push_back(prefix + type.name);
  }
  std::vector<std::string> chosen = scope.claim_all(wanted, style);
  TypeNames names;
  for (size_t i = 0; i < types.size(); ++i) names[types[i]] = std::move(chosen[i]);
  return names;
}

std::vector<std::string> name_groups(const Interface& interface, Scope& scope) {
  return scope.claim_all(std::vector<std::string>(interface.groups.size(), "Variables"), Case::Pascal);
}

std::string constant_for(ScalarType type) {
  std::string name(to_string(type));
  for (char& c : name) c = static_cast<char>(std::toupper(c));
  return name;
}

std::string remark_on(const Member& member, const std::string& written, Case style, std::string_view mark) {
  std::vector<std::string> remarks;
  const bool is_plain =
      identifier(member.name, Case::Kept) == member.name && identifier(member.name, style) == written;
  if (!is_plain) remarks.push_back(fmt::format("'{}' in the source", comment_text(member.name)));
  if (!member.note.empty()) remarks.push_back("the bytes of " + comment_text(member.note) + ".");
  return remarks.empty() ? "" : fmt::format("  {} {}", mark, join(remarks, "; "));
}

}  // namespace kernspect::binding
