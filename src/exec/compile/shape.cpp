#include "exec/compile/shape.hpp"

#include <bit>

namespace kernspect::jit {
namespace {

// A value with a longer stride is not treated as a line. No access has such a stride, and the limit keeps a
// line's length from overflowing.
constexpr uint64_t kLongestStride = 1 << 20;

uint64_t ones(uint64_t count) {
  return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1;
}

uint64_t from_lowest(uint64_t bits) {
  return bits | (0 - bits);
}

// The bits that the steps from lane 0 to the others have.
uint64_t step_bits(uint64_t stride, uint32_t width) {
  uint64_t bits = 0;
  for (uint64_t lane = 1; lane < width; ++lane) bits |= stride * lane;
  return bits;
}

// Returns true if the start and the steps have no bit in common. Their sum then carries nothing, so it is
// also their `or`, and bit operations can be done on each apart.
bool is_two_fields(const Shape& shape, uint32_t bits, uint32_t width) {
  const uint64_t steps = step_bits(shape.stride, width);
  return !shape.may_wrap() && (shape.start_bits & steps) == 0 && steps <= ones(bits - 1);
}

uint64_t bits_of_sum(uint64_t a, uint64_t b) {
  if ((a & b) == 0) return a | b;
  return from_lowest(a | b) & (a + b < a ? UINT64_MAX : ones(std::bit_width(a + b)));
}

uint64_t bits_of_product(uint64_t a, uint64_t b) {
  if (std::has_single_bit(a) || std::has_single_bit(b)) return a * b;
  return ones(std::bit_width(a) + std::bit_width(b)) & ~ones(std::countr_zero(a) + std::countr_zero(b));
}

uint64_t start_bits_of(std::string_view instruction, uint64_t a, const ShapeOperand& right, uint32_t bits) {
  const uint64_t b = right.shape.start_bits;
  if (instruction == "add") return bits_of_sum(a, b);
  if (instruction == "sub") return b == 0 ? a : from_lowest(a | b);
  if (instruction == "mul") return bits_of_product(a, b);
  if (instruction == "and") return a & b;
  if (instruction == "or" || instruction == "xor") return a | b;
  if (instruction == "shl")
    return right.constant < bits && right.constant ? a << *right.constant : from_lowest(a);
  if (!right.constant || *right.constant >= bits) return UINT64_MAX;
  if (instruction == "lshr") return a >> *right.constant;
  const uint64_t filled = a >> (bits - 1) != 0 ? ~ones(bits - *right.constant) : 0;
  return instruction == "ashr" ? a >> *right.constant | filled : UINT64_MAX;
}

Shape scaled(Shape shape, uint64_t factor) {
  shape.stride *= factor;
  shape.jump *= factor;
  return shape;
}

// The steps of a line of two fields after `change`, if they are still even.
template <class Change>
std::optional<Shape> changed_steps(const Shape& shape, uint32_t width, const Change& change) {
  const uint64_t stride = change(shape.stride);
  for (uint64_t lane = 2; lane < width; ++lane) {
    if (change(shape.stride * lane) != stride * lane) return std::nullopt;
  }
  return Shape{stride};
}

// Compilers build indices from bit fields of the thread's number. Requires: `b` is uniform.
std::optional<Shape> steps_of_bit_operation(std::string_view instruction, const Shape& a,
                                            const ShapeOperand& b, uint32_t bits, uint32_t width) {
  if (!is_two_fields(a, bits, width)) return std::nullopt;
  if (instruction == "or" || instruction == "xor")
    return (b.shape.start_bits & step_bits(a.stride, width)) == 0 ? std::optional(a) : std::nullopt;
  if (!b.constant) return std::nullopt;
  const uint64_t constant = *b.constant;
  if (instruction == "and")
    return changed_steps(a, width, [constant](uint64_t step) { return step & constant; });
  if ((instruction != "lshr" && instruction != "ashr") || constant >= bits) return std::nullopt;
  return changed_steps(a, width, [constant](uint64_t step) { return step >> constant; });
}

// Returns the shape of the result, except for its `start_bits`.
std::optional<Shape> steps_of(std::string_view instruction, const ShapeOperand& a, const ShapeOperand& b,
                              uint32_t bits, uint32_t width) {
  if (a.shape.is_uniform() && b.shape.is_uniform()) return Shape{};
  const bool commutes = instruction == "add" || instruction == "mul" || instruction == "and" ||
                        instruction == "or" || instruction == "xor";
  if (commutes && (a.shape.is_uniform() || (b.shape.may_wrap() && !a.shape.may_wrap())))
    return steps_of(instruction, b, a, bits, width);
  if (b.shape.may_wrap()) return std::nullopt;
  Shape result = a.shape;
  if (instruction == "add" || instruction == "sub") {
    result.stride += instruction == "add" ? b.shape.stride : 0 - b.shape.stride;
    return result;
  }
  if (instruction == "mul" && b.constant) return scaled(result, *b.constant);
  if (instruction == "shl" && b.constant && *b.constant < bits)
    return scaled(result, uint64_t{1} << *b.constant);
  return b.shape.is_uniform() ? steps_of_bit_operation(instruction, result, b, bits, width) : std::nullopt;
}

std::optional<Shape> cut_to(Shape shape, uint32_t bits) {
  if (bits <= 32) shape.narrow_stride = shape.jump = 0;
  shape.stride &= ones(bits);
  shape.start_bits &= ones(bits);
  return shape.stride <= kLongestStride && (bits > 1 || shape.stride == 0) ? std::optional(shape)
                                                                           : std::nullopt;
}

}  // namespace

std::optional<Shape> unite(const std::optional<Shape>& a, const std::optional<Shape>& b) {
  if (!a || !b || a->stride != b->stride) return std::nullopt;
  if (a->may_wrap() && b->may_wrap() && (a->narrow_stride != b->narrow_stride || a->jump != b->jump))
    return std::nullopt;
  Shape both = b->may_wrap() ? *b : *a;
  const bool is_covered = (b->start_bits & ~a->start_bits) == 0;
  both.start_bits = is_covered ? a->start_bits : from_lowest(a->start_bits | b->start_bits);
  // A step that is halved on each trip would otherwise lower the lowest bit one pass at a time.
  if (!is_covered && both.is_uniform() && a->start_bits != 0 && a->start_bits == from_lowest(a->start_bits))
    both.start_bits = UINT64_MAX;
  return both;
}

std::optional<Shape> shape_of_binary(std::string_view instruction, const ShapeOperand& a,
                                     const ShapeOperand& b, uint32_t bits, uint32_t width) {
  std::optional<Shape> result = steps_of(instruction, a, b, bits, width);
  if (!result) return std::nullopt;
  result->start_bits = start_bits_of(instruction, a.shape.start_bits & ones(bits), b, bits);
  return cut_to(*result, bits);
}

std::optional<Shape> shape_of_resized(const Shape& shape, uint32_t from, uint32_t to, bool is_signed,
                                      uint32_t width) {
  if (to < from) return cut_to(shape, to);
  Shape wide = shape;
  wide.start_bits &= ones(from);
  const uint64_t highest = ones(is_signed ? from - 1 : from);
  const bool stays_low =
      wide.start_bits <= highest && shape.stride * (width - 1) <= highest - wide.start_bits;
  const bool cannot_wrap = shape.stride == 0 || stays_low || is_two_fields(wide, from, width);
  if (wide.start_bits > highest) wide.start_bits |= ~highest;
  if (cannot_wrap) return cut_to(wide, to);
  if (from != 32) return std::nullopt;
  wide.narrow_stride = shape.stride;
  wide.jump = ~ones(32);
  wide.start_bits |= wide.jump;
  return wide;
}

}  // namespace kernspect::jit
