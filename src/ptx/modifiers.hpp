// The dotted words of an instruction, other than its types and state spaces.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kernspect::ptx {

// clang-format off
enum class Modifier : uint8_t {
  Rn, Rz, Rm, Rp, Rna, Rni, Rzi, Rmi, Rpi, Ftz, Sat, Satfinite, Relu, Approx, Full, NaN, Xorsign, Abs, Noftz,
  Eq, Ne, Lt, Le, Gt, Ge, Lo, Ls, Hi, Hs, Equ, Neu, Ltu, Leu, Gtu, Geu, Num, Nan,
  And, Or, Xor, Add, Min, Max, Inc, Dec, Exch, Cas, Popc,
  Wide, Cc, L, R, Clamp, Wrap, Shiftamt, To, Po, Shr7, Shr15,
  F4e, B4e, Rc8, Ecl, Ecr, Rc16,
  Finite, Infinite, Number, Notanumber, Normal, Subnormal,
  Sync, Aligned, Uni, Up, Down, Bfly, Idx, All, Any, Ballot,
  Row, Col, X1, X2, X4, Trans, NoComplete, Noinc, Parity,
  // Each of the rest stands for several words.
  SecondRow, SecondCol,  // a layout that follows another
  Ordered,               // volatile, or a memory order: another thread may be watching
  Hint,                  // scopes and cache operators, which never change a result
  CacheHint,             // a hint that brings an operand with it
  Other,                 // known to the ISA, but of no use to us
  Unknown,
};
// clang-format on

class Modifiers {
 public:
  bool has(Modifier modifier) const { return bits_[static_cast<size_t>(modifier)]; }
  bool empty() const { return bits_.none(); }
  void add(Modifier modifier) { bits_[static_cast<size_t>(modifier)] = true; }

  // Removes it, and says whether it was there.
  bool take(Modifier modifier) {
    const bool had = has(modifier);
    bits_[static_cast<size_t>(modifier)] = false;
    return had;
  }

 private:
  std::bitset<static_cast<size_t>(Modifier::Unknown) + 1> bits_;
};

Modifier find_modifier(std::string_view name);

// The `.m16n8k16` of a matrix instruction.
struct MatrixShape {
  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;

  bool operator==(const MatrixShape&) const = default;
};

std::optional<MatrixShape> parse_matrix_shape(std::string_view name);

}  // namespace kernspect::ptx
