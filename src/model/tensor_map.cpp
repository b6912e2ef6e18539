#include "model/tensor_map.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernspect {
namespace {

using enum TensorElement;

// In the order of the driver's CUtensorMapDataType.
constexpr std::array kDriverElements = {U8,  U16,  U32,        S32,  U64,         S64,     F16,     F32,
                                        F64, BF16, F32Flushed, TF32, TF32Flushed, Packed4, Padded4, Padded6};

constexpr std::array<std::string_view, 16> kElementNames = {
    "u8",      "u16", "u32",  "s32",  "u64",      "s64",     "f16",     "f32",
    "f32_ftz", "f64", "bf16", "tf32", "tf32_ftz", "packed4", "padded4", "padded6"};
constexpr uint32_t kLongestBoxSide = 256;
constexpr uint32_t kMostPixels = 1024;
constexpr uint32_t kLongestStep = 8;
constexpr uint64_t kStrideLimit = uint64_t{1} << 40;

bool is_padded(TensorElement element) {
  return element == Padded4 || element == Padded6;
}

std::optional<std::string> find_flaw_of_tensor(const TensorMap& map) {
  const uint64_t unit = is_padded(map.element) || map.interleave == 2 ? 32 : 16;
  if (map.address % unit != 0) return fmt::format("its address is no multiple of {}", unit);
  for (uint32_t axis = 0; axis < map.rank(); ++axis) {
    if (map.sizes[axis] == 0) return fmt::format("its size along axis {} is 0", axis);
    if (axis == 0) continue;
    const uint64_t stride = map.strides[axis - 1];
    if (stride % unit != 0 || stride >= kStrideLimit) {
      return fmt::format("its stride along axis {} is {} bytes, but must be a multiple of {} below 2^40",
                         axis, stride, unit);
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_flaw_of_box(const TensorMap& map) {
  for (uint32_t axis = 0; axis < (map.is_im2col != 0 ? 2 : map.rank()); ++axis) {
    const uint32_t longest = map.is_im2col != 0 && axis == 1 ? kMostPixels : kLongestBoxSide;
    if (map.box[axis] == 0 || map.box[axis] > longest)
      return fmt::format("its box has a side of {}, but each must be from 1 to {}", map.box[axis], longest);
  }
  for (uint32_t axis = 1; axis < map.rank(); ++axis) {
    if (map.steps[axis] == 0 || map.steps[axis] > kLongestStep)
      return fmt::format("it steps by {} elements, but may by 1 to {}", map.steps[axis], kLongestStep);
  }
  const uint32_t row_bits = map.box[0] * bits_in_shared(map.element);
  if (row_bits % 128 != 0)
    return fmt::format("a row of its box has {} bytes, which is no multiple of 16", row_bits / 8.0);
  if (map.interleave != 0) return std::nullopt;
  if (map.swizzle != SwizzleWidth::None && row_bits / 8 > bytes_of(map.swizzle))
    return fmt::format("a row of its box has {} bytes, but its swizzle spans only {}", row_bits / 8,
                       bytes_of(map.swizzle));
  if (is_padded(map.element) && map.sizes[0] % 128 != 0)
    return "its innermost size must be a multiple of 128 for a padded type";
  return std::nullopt;
}

}  // namespace

uint32_t bits_in_global(TensorElement element) {
  switch (element) {
    case Packed4:
    case Padded4: return 4;
    case Padded6: return 6;
    case U8: return 8;
    case U16:
    case F16:
    case BF16: return 16;
    case U64:
    case S64:
    case F64: return 64;
    default: return 32;
  }
}

uint32_t bits_in_shared(TensorElement element) {
  return is_padded(element) ? 8 : bits_in_global(element);
}

uint32_t bytes_of(SwizzleWidth width) {
  constexpr std::array<uint32_t, 5> kBytes = {0, 32, 64, 128, 96};
  return kBytes.at(static_cast<size_t>(width));
}

std::optional<std::string> find_flaw(const TensorMap& map) {
  const bool has_known_fields = map.rank() <= kMostTensorAxes && map.element <= Padded6 &&
                                map.interleave <= 2 && map.swizzle <= SwizzleWidth::Bytes96 &&
                                map.atom <= SwizzleAtom::Bytes64 && map.fills_with_nan <= 1 &&
                                map.is_im2col <= 1;
  if (!has_known_fields) return "its bytes are not those of a tensor map";
  if ((map.interleave != 0 || map.is_im2col != 0) && map.rank() < 3) return "it needs at least three axes";
  if (map.fills_with_nan != 0 && (map.element < F16 || map.element > TF32Flushed))
    return "only floats of 16 bits or more can be filled with NaN";
  if (std::optional<std::string> flaw = find_flaw_of_tensor(map)) return flaw;
  return find_flaw_of_box(map);
}

bool set_element_from_driver(TensorMap& map, uint32_t number) {
  if (number >= kDriverElements.size()) return false;
  map.element = kDriverElements[number];
  return true;
}

// The driver's first four numbers are the widths up to 128 bytes. The rest are that width with each of the
// other atoms.
bool set_swizzle_from_driver(TensorMap& map, uint32_t number) {
  constexpr auto kWidest = static_cast<uint32_t>(SwizzleWidth::Bytes128);
  if (number > kWidest + static_cast<uint32_t>(SwizzleAtom::Bytes64)) return false;
  map.swizzle = static_cast<SwizzleWidth>(std::min(number, kWidest));
  map.atom = static_cast<SwizzleAtom>(number - std::min(number, kWidest));
  return true;
}

std::string_view to_string(TensorElement element) {
  return kElementNames.at(static_cast<size_t>(element));
}

std::optional<TensorElement> parse_tensor_element(std::string_view name) {
  const auto found = std::ranges::find(kElementNames, name);
  if (found == kElementNames.end()) return std::nullopt;
  return static_cast<TensorElement>(found - kElementNames.begin());
}

std::string to_string(const TensorBox& box) {
  std::string text = fmt::format("box {}", fmt::join(box.shape(), "x"));
  if (box.swizzle != 0) text += fmt::format(", swizzle {}", box.swizzle);
  if (box.element) text += fmt::format(", {}", to_string(*box.element));
  return box.fills_with_nan ? text + ", filled with NaN" : text;
}

uint32_t driver_number_of(TensorElement element) {
  return static_cast<uint32_t>(std::ranges::find(kDriverElements, element) - kDriverElements.begin());
}

}  // namespace kernspect
