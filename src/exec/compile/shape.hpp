// What is known, when code is compiled, of a value that steps evenly from lane to lane.
//
// Indices and addresses mostly do. Such a value is a line: lane `l` holds `start + stride * l`, so compiled
// code keeps only `start`, in a scalar register. A line with a stride of 0 is uniform.
//
//   mad.lo.s32    %i, %block, 256, %tid;    stride 1, and the low 5 bits of its start are zero
//   shr.u32       %warp, %i, 5;             uniform, since the lanes differ only in those 5 bits
//   add.s32       %j, %i, -1;               stride 1, and nothing is known of its start
//   mul.wide.u32  %offset, %j, 4;           stride 4, but for the one warp in which %j wraps round
//
// The last line shows the catch. If 32 bits wrap round between two lanes, and are then widened, the lanes
// from there on lie 2^32 too low. So a widened line also has a scalar that says where that happens, which
// costs nothing until an access tests it. That keeps every line exact, and no code ever has to be undone.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kernspect::jit {

struct Shape {
  uint64_t stride = 0;
  uint64_t start_bits = UINT64_MAX;  // the only ones that may be set in its start

  // For a line that may have wrapped: the stride that it had in 32 bits, and what is added from there on.
  uint64_t narrow_stride = 0;
  uint64_t jump = 0;

  bool may_wrap() const { return narrow_stride != 0; }
  bool is_uniform() const { return stride == 0 && !may_wrap(); }
  bool operator==(const Shape&) const = default;
};

// An operand, with its value if that is a constant.
struct ShapeOperand {
  Shape shape;
  std::optional<uint64_t> constant;
};

// Each of these gives nothing where the result is no line.

// Returns a shape that covers the values of both. Repeating this comes to rest after a few steps.
std::optional<Shape> unite(const std::optional<Shape>& a, const std::optional<Shape>& b);

// Returns the shape of the result of LLVM's `instruction`, such as "add" or "lshr", on operands of `bits`
// bits in a vector of `width` lanes. The result's start is that instruction on the two starts.
std::optional<Shape> shape_of_binary(std::string_view instruction, const ShapeOperand& a,
                                     const ShapeOperand& b, uint32_t bits, uint32_t width);

std::optional<Shape> shape_of_resized(const Shape& shape, uint32_t from, uint32_t to, bool is_signed,
                                      uint32_t width);

}  // namespace kernspect::jit
