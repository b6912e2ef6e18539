// Vectors with a value for each lane. An operation on them writes the instructions that compute it.
//
// Three kinds of value are kept in a cheaper form, and become vectors only where one is needed. A line is one
// scalar, as shape.hpp explains. An address that is a scalar plus a scaled 32-bit index stays in those parts,
// so that it is checked and gathered in 32 bits. And a predicate may be an integer with a bit for each lane,
// which is what a branch wants.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "exec/compile/code.hpp"
#include "exec/compile/shape.hpp"

namespace kernspect::jit {

// Lane `l` has `start + stride * l`, plus `jump` if `narrow_stride * l` is more than `room`.
struct Line {
  Shape shape;
  std::string start;
  std::string room = "-1";  // an i32
};

// Each lane has the 64 bits of `base + (index << shift)`.
struct Indexed {
  std::string base;
  std::string index;  // a vector of i32
  bool is_signed = false;
  uint32_t shift = 0;
};

struct Value {
  Code* code = nullptr;
  Element type;
  std::string vector = {};  // empty for the cheaper forms
  std::optional<Line> line = {};
  std::optional<uint64_t> constant = {};
  std::optional<Indexed> indexed = {};
  std::string lane_bits = {};

  // If not empty, a cheaper vector that differs only in which NaN it holds.
  std::string any_nan = {};

  // Whether it is the result of `with_one_nan`, or a constant that is no NaN.
  bool has_one_nan = false;

  // Returns the name of the vector. If the value has a cheaper form, this writes the code that makes a vector
  // of it.
  std::string name() const;

  // Returns the vector with its type, as in "<32 x i32> %v7".
  std::string typed() const { return code->vector_of(type) + " " + name(); }

  uint32_t width() const { return type.bits; }
  std::optional<Shape> shape() const { return line ? std::optional(line->shape) : std::nullopt; }
  bool is_uniform() const { return line && line->shape.is_uniform(); }

  // The scalar of a uniform value.
  std::string scalar() const { return line.value_or(Line{}).start; }

  // A constant of the same type.
  Value integer(uint64_t bits) const;
  Value real(double number) const;

  Value with_any_nan() const;

  Value as_vector() const { return {code, type, name()}; }
};

Value make_constant(Code& code, uint32_t bits, uint64_t value);

// The bits of an f32, with every NaN replaced by the one that a GPU's arithmetic gives.
Value with_one_nan(const Value& bits);

// Makes a value from a scalar that is the same for all lanes.
Value make_uniform(Code& code, uint32_t bits, const std::string& scalar);

Value make_line(Code& code, uint32_t bits, Line line);

// A predicate from an integer with a bit for each lane, and the reverse.
Value make_predicate(Code& code, const std::string& lane_bits);
std::string lane_bits_of(const Value& predicate);

// The vector of `of_lane(0)`, `of_lane(1)` and so on.
Value make_table(Code& code, uint32_t bits, const std::function<uint64_t(uint32_t)>& of_lane);

// Returns the line of that shape on which the running lanes of `value` lie, provided that they lie on one.
Value recover_line(const Value& value, const Shape& shape);

// The scalar in one lane, whose number is an i64.
std::string in_lane(const Value& value, const std::string& lane);

// `instruction` is LLVM's: "add", "lshr", "fmul".
Value binary(std::string_view instruction, const Value& a, const Value& b);

// These take integers or floats, as far as that makes sense.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator-(const Value& a);
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator~(const Value& a);
Value operator&(const Value& a, uint64_t mask);
Value operator<<(const Value& a, uint32_t count);
Value operator>>(const Value& a, uint32_t count);  // fills with zeros

// `test` is LLVM's: "slt", "oge".
Value compare(std::string_view test, const Value& a, const Value& b);
Value select(const Value& condition, const Value& a, const Value& b);

// These are as in ir/scalar.hpp.
Value is_equal(const Value& a, const Value& b);
Value is_less(const Value& a, const Value& b, bool is_signed);
Value shift_left(const Value& a, const Value& count);
Value shift_right(const Value& a, const Value& count, bool is_signed);
Value count_ones(const Value& a);
Value leading_zeros(const Value& a);
Value reverse_bits(const Value& a);
Value quotient(const Value& a, const Value& b);
Value upper_half(const Value& a, const Value& b);

// Does what the host can do only for one lane at a time. `compute` takes and returns scalars of the sources'
// type.
Value lane_by_lane(const Value& a, const Value& b,
                   const std::function<std::string(const std::string&, const std::string&)>& compute);

// Truncates or extends an integer.
Value resize(const Value& a, uint32_t bits, bool is_signed = false);

// `instruction` is LLVM's: "fpext", "sitofp".
Value convert(std::string_view instruction, const Value& a, Element type);
Value as_float(const Value& a);
Value as_bits(const Value& a);

// Calls an intrinsic, such as "sqrt" or "smin", whose result has the type of its first operand. `last` is a
// further argument.
Value call(std::string_view intrinsic, const std::vector<Value>& operands, std::string_view last = "");

// Splits vectors for the instructions of AVX-512, which take 16 lanes. `compute` gets 16 lanes of each
// operand, with their types.
// Requires: the vectors have 16 or 32 lanes.
Value by_sixteen(const std::vector<Value>& operands, const std::function<std::string(const Names&)>& compute);

// Returns an integer with a bit for each running lane in which `condition` is true.
std::string lanes_where(const Value& condition);

// Returns an i1 that is true if `condition` is false in every running lane, or in every one of `lanes`.
// Requires: there is at least one of those.
std::string nowhere(const Value& condition);
std::string nowhere(const Value& condition, const Lanes& lanes);

}  // namespace kernspect::jit
