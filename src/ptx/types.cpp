#include "ptx/types.hpp"

#include <array>

#include "base/enum_names.hpp"
#include "base/name_map.hpp"
#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

constexpr std::string_view kExoticTypes =
    ".e2m1 .e2m3 .e3m2 .e2m1x2 .e2m3x2 .e3m2x2 .e2m1x4 .e2m3x4 .e3m2x4 .e4m3x4 .e5m2x4 .ue8m0 .ue8m0x2 "
    ".ue4m3 "
    ".s2f6x2 .b8x16 .b6x16_p32 .b4x16_p64 .b256 .b512 .b1024";

constexpr EnumNames<Space, 9> kSpaces = {
    {"generic", ".reg", ".param", ".global", ".shared", ".local", ".const", ".tex", ".shared::cluster"}};

constexpr EnumNames<Special, 27> kSpecials = {{"%tid",
                                               "%ntid",
                                               "%ctaid",
                                               "%nctaid",
                                               "%clusterid",
                                               "%laneid",
                                               "%warpid",
                                               "%nwarpid",
                                               "%smid",
                                               "%nsmid",
                                               "%gridid",
                                               "%lanemask_eq",
                                               "%lanemask_le",
                                               "%lanemask_lt",
                                               "%lanemask_ge",
                                               "%lanemask_gt",
                                               "%clock",
                                               "%clock_hi",
                                               "%clock64",
                                               "%globaltimer",
                                               "%globaltimer_lo",
                                               "%globaltimer_hi",
                                               "%dynamic_smem_size",
                                               "%total_smem_size",
                                               "%reserved_smem_offset_begin",
                                               "%reserved_smem_offset_1",
                                               "%reserved_smem_offset_end"}};

constexpr std::string_view kOtherSpecials =
    "%is_explicit_cluster %cluster_ctarank %cluster_nctarank %aggr_smem_size %current_graph_exec";

bool is_numbered(std::string_view name, std::string_view prefix, uint64_t count) {
  return name.starts_with(prefix) && parse_unsigned(name.substr(prefix.size())).value_or(count) < count;
}

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  static const NameMap<Type> kByName = [] {
    NameMap<Type> types;
    for (size_t i = 1; i < kTypeInfos.size(); ++i) types.add(kTypeInfos[i].name, static_cast<Type>(i));
    for (const std::string_view exotic : split(kExoticTypes, ' ')) types.add(exotic, Type::Exotic);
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

uint32_t environment_number(std::string_view name) {
  return static_cast<uint32_t>(parse_unsigned(name.substr(name.find_first_of("0123456789"))).value_or(0));
}

std::optional<Special> find_special(std::string_view name) {
  if (!name.starts_with('%')) return std::nullopt;
  if (const std::optional<Special> special = kSpecials.find(name)) return special;
  if (name == "%nclusterid" || name == "%cluster_ctaid" || name == "%cluster_nctaid")
    return Special::ClusterVector;
  if (name == "%reserved_smem_offset_0") return Special::ReservedSmemBegin;
  if (name == "%reserved_smem_offset_cap") return Special::ReservedSmemEnd;
  if (is_numbered(name, "%envreg", 32)) return Special::Environment;
  if (is_numbered(name.ends_with("_64") ? name.substr(0, name.size() - 3) : name, "%pm", 8))
    return Special::Other;
  for (const std::string_view other : split(kOtherSpecials, ' ')) {
    if (name == other) return Special::Other;
  }
  return std::nullopt;
}

}  // namespace kernspect::ptx
