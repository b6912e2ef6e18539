// What the analysis knows of one register or stored word. A value is one of its `bases`, if it has any, plus
// a number of which some low bits may be known. For `float* q = (c ? a : b) + 4 * i`:
//
//   bases        {a, b}     so an access through q may be to either buffer
//   number       ...0000    a multiple of 16, so an access of 16 bytes needs that alignment of the base
//   axes         kGlobalX   if i is the thread's global index
//
// Joining two values only adds origins and forgets bits, which is why the analysis of a loop ends.
#pragma once

#include "ptx/analysis/origins.hpp"

namespace kernspect::ptx {

// A number whose lowest `count` bits are known.
struct LowBits {
  uint64_t bits = 0;
  uint8_t count = 0;

  static LowBits exactly(uint64_t value) { return {value, 64}; }
  static LowBits of(uint64_t bits, uint32_t count);

  bool is_exact() const { return count == 64; }
  uint32_t trailing_zeros() const;
  bool operator==(const LowBits&) const = default;
};

LowBits operator+(LowBits a, LowBits b);
LowBits operator-(LowBits a, LowBits b);
LowBits operator*(LowBits a, LowBits b);

// Which parts of the thread's position a value depends on.
enum Axes : uint8_t { kThreadX = 1, kBlockX = 2, kGlobalX = kThreadX | kBlockX, kOtherAxes = 4 };

struct Value {
  OriginSet bases = 0;
  OriginSet doubtful = 0;    // bases that were summed with another, so that either may be the offset
  OriginSet influences = 0;  // origins that went into the number
  OriginSet subtracted = 0;  // origins that were subtracted, which may cancel a base
  LowBits number;
  uint32_t copy_of = 0;  // 1 + the index of the scalar parameter that it equals, or 0
  uint8_t axes = 0;
  bool is_set = true;       // false until some path writes it
  bool is_address = false;  // surely an address, not merely as wide as one
  bool is_partial = false;  // some of the base's bits may be lost or moved

  static Value unset() { return {.is_set = false}; }
  static Value constant(uint64_t value) { return {.number = LowBits::exactly(value)}; }
  static Value based_on(OriginSet base, bool is_address) {
    return {.bases = base, .number = LowBits::exactly(0), .is_address = is_address};
  }

  bool has_origins() const { return bases != 0 || influences != 0; }
  bool is_constant() const { return bases == 0 && number.is_exact(); }
  bool is_whole_address() const { return is_address && !is_partial; }
  bool operator==(const Value&) const = default;
};

// Returns a value that may be either `a` or `b`.
Value join(Origins& origins, const Value& a, const Value& b);

// Joins `other` into `value`, and says whether that changed it.
bool widen(Origins& origins, Value& value, const Value& other);

// Returns `value` after an operation that leaves no usable address, such as a multiplication.
Value as_number(Origins& origins, Value value);

// Returns `value` after an operation that drops or moves bits.
Value as_partial(Value value);

// Returns some combination of the bits of both, such as their sum. Two parts of one base make it whole again.
Value mix(Origins& origins, const Value& a, const Value& b);

}  // namespace kernspect::ptx
