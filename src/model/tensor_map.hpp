// A tensor map tells a tensor copy where a tensor lies in global memory, and which box of it one copy moves.
//
// To programs it is 128 opaque bytes, so the CPU device has a layout of its own. Programs copy those bytes
// freely, and Triton builds a map from zeros, so it is plain data and no handle.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kernspect {

inline constexpr size_t kTensorMapBytes = 128;
inline constexpr size_t kTensorMapAlignment = 64;
inline constexpr uint32_t kMostTensorAxes = 5;

// TensorElement, SwizzleWidth and SwizzleAtom are numbered as `tensormap.replace` numbers them.
enum class TensorElement : uint8_t {
  U8,
  U16,
  U32,
  S32,
  U64,
  S64,
  F16,
  F32,
  F32Flushed,
  F64,
  BF16,
  TF32,
  TF32Flushed,
  Packed4,  // Two values in each byte, in both memories.
  Padded4,  // In shared memory, each 16 values of four bits are padded to 16 bytes.
  Padded6,  // The same with six bits.
};
enum class SwizzleWidth : uint8_t { None, Bytes32, Bytes64, Bytes128, Bytes96 };
enum class SwizzleAtom : uint8_t { Bytes16, Bytes32, Bytes32Flipped, Bytes64 };

// These return the size of an element in global memory, and the room that it takes in shared memory.
uint32_t bits_in_global(TensorElement element);
uint32_t bits_in_shared(TensorElement element);

// Returns the span of a swizzle in bytes, or 0 for none.
uint32_t bytes_of(SwizzleWidth width);

// The CPU device's layout of a map. In each array, axis 0 is the innermost.
struct TensorMap {
  uint64_t address = 0;
  uint8_t last_axis = 0;  // the rank, less one
  TensorElement element = TensorElement::U8;
  uint8_t unused = 0;  // CUTLASS clears a bit of this byte, to work round a fault of NVIDIA's driver.
  uint8_t interleave = 0;
  SwizzleWidth swizzle = SwizzleWidth::None;
  SwizzleAtom atom = SwizzleAtom::Bytes16;
  uint8_t fills_with_nan = 0;
  uint8_t is_im2col = 0;
  std::array<uint64_t, kMostTensorAxes - 1> strides = {};  // in bytes, from axis 1 on
  std::array<uint32_t, kMostTensorAxes> sizes = {};
  std::array<uint32_t, kMostTensorAxes> box = {};  // for im2col, the channels and then the pixels
  std::array<uint32_t, kMostTensorAxes> steps = {};
  // For im2col, what is added to the first and the last position of the filter along axes 1 and up.
  std::array<int16_t, kMostTensorAxes - 2> lower_corner = {};
  std::array<int16_t, kMostTensorAxes - 2> upper_corner = {};
  uint64_t spare = 0;

  uint32_t rank() const { return last_axis + 1U; }
};
static_assert(sizeof(TensorMap) == kTensorMapBytes);

// Says which of CUDA's rules for a map this one breaks, or returns nothing.
std::optional<std::string> find_flaw(const TensorMap& map);

// The driver's API numbers elements and swizzles in its own way. These two return false if `number` is not
// one of its values.
bool set_element_from_driver(TensorMap& map, uint32_t number);
bool set_swizzle_from_driver(TensorMap& map, uint32_t number);
uint32_t driver_number_of(TensorElement element);

// Returns the name that a sidecar uses, such as "f16", "tf32" or "padded4".
std::string_view to_string(TensorElement element);
std::optional<TensorElement> parse_tensor_element(std::string_view name);

// What a caller chooses of a map. The rest comes from the array that it is for.
struct TensorBox {
  std::array<uint32_t, kMostTensorAxes> sides = {};  // outermost first, as in a shape, and then zeros
  uint32_t swizzle = 0;                              // in bytes
  std::optional<TensorElement> element = {};         // nothing for the array's own
  bool fills_with_nan = false;

  std::span<const uint32_t> shape() const { return {sides.begin(), std::ranges::find(sides, 0)}; }
};
// Returns text such as "box 64x64, swizzle 128, f16".
std::string to_string(const TensorBox& box);

// What a sidecar says of a parameter that is a tensor map, so that a caller need give only the array.
struct TensorMapRule {
  TensorBox box;
  // The parameters that take the array's shape and its strides, by name or index. Either may be empty.
  std::vector<std::string> shape = {};
  std::vector<std::string> strides = {};
};

}  // namespace kernspect
