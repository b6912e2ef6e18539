// Vectors with a value for each lane. An operation on them writes the instructions that compute it.
//
// Where the lanes' values step evenly, as indices and addresses mostly do, the same operation is also
// written for one scalar. A load or store that uses the scalar is one check and one instruction. LLVM
// removes whichever of the two forms ends up unused.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "exec/compile/code.hpp"

namespace kernspect::jit {

// Every function defines these for the vector at hand.
inline constexpr const char* kLaneBits = "%lanes";    // an integer with a bit for each running lane
inline constexpr const char* kRunning = "%running";   // the same as a vector of i1
inline constexpr const char* kFirstLane = "%lowest";  // the lowest of them, as an i64

// If `holds`, each running lane has the value `start + stride * lane`, with wrapping.
struct Line {
  std::string start;
  uint64_t stride = 0;
  std::string holds = kTrue;
};

struct Value {
  Code* code = nullptr;
  Element type;
  std::string name;
  std::optional<Line> line = {};
  std::optional<uint64_t> constant = {};

  // If not empty, a cheaper vector that differs only in which NaN it holds.
  std::string any_nan = {};

  // "<32 x i32> %v7".
  std::string typed() const { return code->vector_of(type) + " " + name; }

  // A constant of the same type.
  Value integer(uint64_t bits) const;
  Value real(double number) const;

  Value with_any_nan() const;
};

Value make_constant(Code& code, uint32_t bits, uint64_t value);

// From a scalar that is the same for all lanes.
Value make_uniform(Code& code, uint32_t bits, const std::string& scalar);

// The vector of `start + stride * lane`.
Value spread(Code& code, uint32_t bits, const std::string& start, uint64_t stride);

// Gives `value` a line that is tested as the code runs. `first` is the scalar in its first running lane.
Value guess_line(Value value, uint64_t stride, const std::string& first);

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

// Of an integer.
Value resize(const Value& a, uint32_t bits, bool is_signed = false);

// `instruction` is LLVM's: "fpext", "sitofp".
Value convert(std::string_view instruction, const Value& a, Element type);
Value as_float(const Value& a);
Value as_bits(const Value& a);

// An intrinsic whose result has the type of its first operand: "sqrt", "smin".
Value call(std::string_view intrinsic, const std::vector<Value>& operands);

// An integer with a bit for each running lane in which `condition` is true.
std::string lanes_where(const Value& condition);

// An i1: whether `condition` is false in every running lane.
std::string nowhere(const Value& condition);

}  // namespace kernspect::jit
