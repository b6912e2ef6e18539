#include "ptx/modifiers.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

// In the order of the enum.
constexpr std::string_view kNamed =
    ".rn .rz .rm .rp .rna .rni .rzi .rmi .rpi .ftz .sat .satfinite .relu .approx .full .NaN .xorsign .abs "
    ".noftz "
    ".eq .ne .lt .le .gt .ge .lo .ls .hi .hs .equ .neu .ltu .leu .gtu .geu .num .nan "
    ".and .or .xor .add .min .max .inc .dec .exch .cas .popc "
    ".wide .cc .l .r .clamp .wrap .shiftamt .to .po .shr7 .shr15 "
    ".f4e .b4e .rc8 .ecl .ecr .rc16 "
    ".finite .infinite .number .notanumber .normal .subnormal "
    ".sync .aligned .uni .up .down .bfly .idx .all .any .ballot "
    ".row .col .x1 .x2 .x4 .trans .noComplete .noinc .parity";
static_assert(std::ranges::count(kNamed, '.') == static_cast<int>(Modifier::SecondRow));

constexpr std::string_view kOrdered = ".volatile .relaxed .acquire .release .acq_rel .sc .mmio .cv";

constexpr std::string_view kHints =
    ".weak .cta .cluster .gpu .sys .gl .nc .ca .cg .cs .lu .wb .wt .L1 .L2 .L1::evict_normal "
    ".L1::evict_unchanged "
    ".L1::evict_first .L1::evict_last .L1::no_allocate .L2::evict_normal .L2::evict_unchanged "
    ".L2::evict_first "
    ".L2::evict_last .L2::64B .L2::128B .L2::256B .fractional .range .cvt .proxy .alias .mask";

constexpr std::string_view kOthers =
    ".1d .2d .3d .4d .5d .a1d .a2d .cube .acube .2dms .a2dms .base .level .grad .g .b .a .p .trap .zero "
    ".width "
    ".height .depth .channel_data_type .channel_order .normalized_coords .array_size .num_mipmap_levels "
    ".num_samples .force_unnormalized_coords .filter_mode .addr_mode_0 .addr_mode_1 .addr_mode_2 "
    ".memory_layout "
    ".async .generic .tensormap .mbarrier_init .tile .im2col .im2col_no_offs .bulk_group .read .cp_mask .oob "
    ".rs "
    ".x8 .x16 .x32 .x64 .x128 .sp .block_scale .block16 .block32 .ws .ashift .red .unified .expect_tx "
    ".exclusive "
    ".16x64b .16x128b .16x256b .32x32b .16x32bx2 .128x256b .4x256b .128x128b .64x128b .32x128b .warpx4 "
    ".box_dim "
    ".global_address .rank .global_dim .global_stride .element_stride .elemtype .interleave_layout "
    ".swizzle_mode "
    ".swizzle_atomicity .fill_mode .is_canceled .get_first_ctaid";

// Families such as `.kind::f16` and `.mbarrier::complete_tx::bytes`, by their first word.
constexpr std::string_view kOtherFamilies =
    ".mbarrier .multicast .cta_group .kind .scale_vec .collector .pack .unpack .tile .im2col .tensormap .sp "
    ".acc "
    ".async .sync_restrict .get_first_ctaid .warpx2 .wait .fence .scaled";

using ModifierTable = std::unordered_map<std::string_view, Modifier>;

ModifierTable make_table() {
  ModifierTable table;
  for (const std::string_view name : split(kNamed, ' '))
    table.emplace(name, static_cast<Modifier>(table.size()));
  for (const std::string_view name : split(kOrdered, ' ')) table.emplace(name, Modifier::Ordered);
  for (const std::string_view name : split(kHints, ' ')) table.emplace(name, Modifier::Hint);
  for (const std::string_view name : split(kOthers, ' ')) table.emplace(name, Modifier::Other);
  table.emplace(".L2::cache_hint", Modifier::CacheHint);
  return table;
}

}  // namespace

Modifier find_modifier(std::string_view name) {
  static const ModifierTable kTable = make_table();
  if (const auto found = kTable.find(name); found != kTable.end()) return found->second;
  const size_t colons = name.find("::");
  if (colons == std::string_view::npos) return Modifier::Unknown;
  for (const std::string_view family : split(kOtherFamilies, ' ')) {
    if (name.substr(0, colons) == family) return Modifier::Other;
  }
  return Modifier::Unknown;
}

std::optional<MatrixShape> parse_matrix_shape(std::string_view name) {
  const size_t n_at = name.find('n');
  if (!name.starts_with(".m") || n_at == std::string_view::npos) return std::nullopt;
  const size_t k_at = std::min(name.find('k', n_at), name.size());
  const std::optional<uint64_t> m = parse_unsigned(name.substr(2, n_at - 2));
  const std::optional<uint64_t> n = parse_unsigned(name.substr(n_at + 1, k_at - n_at - 1));
  const std::optional<uint64_t> k = k_at == name.size() ? 0 : parse_unsigned(name.substr(k_at + 1));
  if (!m || !n || !k || std::max({*m, *n, *k}) > UINT16_MAX) return std::nullopt;
  return MatrixShape{static_cast<uint16_t>(*m), static_cast<uint16_t>(*n), static_cast<uint16_t>(*k)};
}

}  // namespace kernspect::ptx
