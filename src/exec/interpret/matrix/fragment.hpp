// How a warp's registers hold a matrix. A matrix is cut into tiles of 8 lines, each line is spread
// over 4 lanes, and each further register holds another tile. That is the ISA's layout for mma. It
// leaves wmma's open, but programs rely on it all the same. So we give wmma the layout that it has on an
// H100, which is the same but for the order of some registers and one transposed shape.
#pragma once

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

enum class MatrixRole : uint8_t { A, B, Accumulator };

// Returns the registers of a fragment in the order in which `mma` would have them.
std::vector<Slot> in_order_of_tiles(const Instruction& instruction, MatrixRole role, Type type,
                                    std::span<const Slot> slots);

// A GPU computes a wide product of `wmma` as the tall one that is its transpose.
inline bool has_transposed_sums(ptx::MatrixShape shape) {
  return shape.m == 8 && shape.n == 32;
}

class Fragment {
 public:
  // One element that a lane holds.
  struct Element {
    uint32_t lane;  // in the warp
    uint32_t slot;
    uint32_t shift;
    uint32_t row;
    uint32_t column;
  };

  // Throws Unsupported unless `slots` can hold such a matrix.
  Fragment(const Instruction& instruction, MatrixRole role, Type type, std::span<const Slot> slots);

  // The f16 m8n8k4 shape does four products at once, here stacked as rows of A and C and as columns of B.
  static Fragment of_quads(MatrixRole role, bool is_row_major, Type type, std::vector<Slot> slots);

  uint32_t rows() const { return rows_; }
  uint32_t columns() const { return columns_; }
  Type type() const { return type_; }
  uint32_t bits() const { return bits_of(type_); }
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<Element>& elements() const { return elements_; }

  uint64_t read_bits(const Registers& registers, uint32_t warp, const Element& element) const;
  void write_bits(const Registers& registers, uint32_t warp, const Element& element, uint64_t value) const;

  // Row by row. A double holds every element type exactly.
  std::vector<double> read(const Registers& registers, uint32_t warp) const;
  void write(const Registers& registers, uint32_t warp, const std::vector<double>& matrix) const;

 private:
  Fragment(Type type, std::vector<Slot> slots);
  uint32_t per_slot() const { return std::max(32 / bits(), 1U); }

  Type type_;
  std::vector<Slot> slots_;
  uint32_t rows_ = 0;
  uint32_t columns_ = 0;
  std::vector<Element> elements_;
};

void bind_mma(Binder& in);

// These give products of doubles and the usual transfers a quicker handler. The first takes A, B, C and D.
// Requires: the general handler is bound already, since it still serves for whatever is unusual.
void vectorize_double_product(Binder& in, const std::array<const Fragment*, 4>& fragments);
void vectorize_fragment_transfer(Binder& in, const Fragment& fragment, bool is_row_major,
                                 std::optional<Slot> stride, uint64_t alignment);

}  // namespace kernspect::exec
