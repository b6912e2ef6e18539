// The dotted words of an instruction, other than its types and state spaces.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kernspect::ptx {

enum class Modifier : uint16_t {
#define MODIFIER(id, ...) id,
#include "ptx/modifiers.def"
#undef MODIFIER
  // A matrix instruction's second layout, which is spelled like its first.
  SecondRow,
  SecondCol,
  Unknown,
};

enum class ModifierGroup : uint8_t {
  Plain,
  Order,  // Another thread may be watching this access.
  Hint,   // It never changes what one thread computes.
};

class Modifiers {
 public:
  bool has(Modifier modifier) const { return bits_[static_cast<size_t>(modifier)]; }
  bool empty() const { return bits_.none(); }
  void add(Modifier modifier) { bits_[static_cast<size_t>(modifier)] = true; }

  // Removes `modifier`, and returns whether it was there.
  bool take(Modifier modifier) {
    const bool had = has(modifier);
    bits_[static_cast<size_t>(modifier)] = false;
    return had;
  }

  // Removes every modifier of the group, and returns whether any was there.
  bool take(ModifierGroup group);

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
