#include "ptx/types.hpp"

#include <array>

#include "base/enum_names.hpp"
#include "base/name_map.hpp"

namespace kernspect::ptx {
namespace {

constexpr EnumNames<Space, 9> kSpaces = {
    {"generic", ".reg", ".param", ".global", ".shared", ".local", ".const", ".tex", ".shared::cluster"}};

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  static const NameMap<Type> kByName = [] {
    NameMap<Type> types;
    for (size_t i = 1; i < kTypeInfos.size(); ++i) types.add(kTypeInfos[i].name, static_cast<Type>(i));
    return types;
  }();
  const Type* found = kByName.find(name);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

std::string_view to_string(Type type) {
  return kTypeInfos[static_cast<size_t>(type)].name;
}

Type widened(Type type) {
  switch (type) {
    case Type::U16: return Type::U32;
    case Type::U32: return Type::U64;
    case Type::S16: return Type::S32;
    case Type::S32: return Type::S64;
    default: return Type::None;
  }
}

std::optional<ScalarType> scalar_type_of(Type type) {
  static const auto kScalars = [] {
    std::array<std::optional<ScalarType>, kTypeInfos.size()> scalars;
    for (size_t i = 0; i < scalars.size(); ++i) {
      const auto each = static_cast<Type>(i);
      if (is_integer(each) || is_float(each)) scalars[i] = parse_scalar_type(to_string(each).substr(1));
    }
    return scalars;
  }();
  return kScalars[static_cast<size_t>(type)];
}

std::optional<Space> find_space(std::string_view name) {
  if (name == ".shared::cta") return Space::Shared;
  if (name == ".param::entry" || name == ".param::func") return Space::Param;
  return kSpaces.find(name);
}

std::string_view to_string(Space space) {
  return kSpaces.name(space);
}

}  // namespace kernspect::ptx
