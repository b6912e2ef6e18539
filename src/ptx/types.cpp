#include "ptx/types.hpp"

#include <array>
#include <unordered_map>

#include "base/enum_names.hpp"
#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

struct TypeInfo {
  std::string_view name;
  uint32_t bits;
  TypeClass type_class;
};

using enum TypeClass;

// In the order of the enum.
// clang-format off
constexpr auto kTypes = std::to_array<TypeInfo>({
    {"", 0, None}, {".pred", 1, Predicate},
    {".b1", 1, Bits}, {".b8", 8, Bits}, {".b16", 16, Bits}, {".b32", 32, Bits}, {".b64", 64, Bits},
    {".b128", 128, Bits},
    {".u2", 2, Unsigned}, {".u4", 4, Unsigned}, {".u8", 8, Unsigned}, {".u16", 16, Unsigned},
    {".u32", 32, Unsigned}, {".u64", 64, Unsigned}, {".u16x2", 32, Unsigned}, {".u8x4", 32, Unsigned},
    {".s2", 2, Signed}, {".s4", 4, Signed}, {".s8", 8, Signed}, {".s16", 16, Signed},
    {".s32", 32, Signed}, {".s64", 64, Signed}, {".s16x2", 32, Signed}, {".s8x4", 32, Signed},
    {".f16", 16, Float}, {".f16x2", 32, Float}, {".bf16", 16, Float}, {".bf16x2", 32, Float},
    {".tf32", 32, Float}, {".f32", 32, Float}, {".f32x2", 64, Float}, {".f64", 64, Float},
    {".e4m3", 8, Float}, {".e5m2", 8, Float}, {".e4m3x2", 16, Float}, {".e5m2x2", 16, Float},
    {"(narrow format)", 0, Float},
    {".texref", 64, Opaque}, {".samplerref", 64, Opaque}, {".surfref", 64, Opaque},
});
// clang-format on
static_assert(kTypes.size() == static_cast<size_t>(Type::Surfref) + 1);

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
  static const std::unordered_map<std::string_view, Type> kByName = [] {
    std::unordered_map<std::string_view, Type> types;
    for (size_t i = 1; i < kTypes.size(); ++i) types[kTypes[i].name] = static_cast<Type>(i);
    for (const std::string_view exotic : split(kExoticTypes, ' ')) types[exotic] = Type::Exotic;
    return types;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? std::nullopt : std::optional(found->second);
}

std::string_view to_string(Type type) {
  return kTypes[static_cast<size_t>(type)].name;
}

uint32_t bits_of(Type type) {
  return kTypes[static_cast<size_t>(type)].bits;
}

TypeClass class_of(Type type) {
  return kTypes[static_cast<size_t>(type)].type_class;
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
  if (!is_integer(type) && !is_float(type)) return std::nullopt;
  return parse_scalar_type(to_string(type).substr(1));
}

std::optional<Space> find_space(std::string_view name) {
  if (name == ".shared::cta") return Space::Shared;
  if (name == ".param::entry" || name == ".param::func") return Space::Param;
  return kSpaces.find(name);
}

std::string_view to_string(Space space) {
  return kSpaces.name(space);
}

std::optional<Special> find_special(std::string_view name) {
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
