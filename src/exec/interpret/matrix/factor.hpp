// Brings the matrices of a product from registers, shared memory or tensor memory into the form of Product.
//
// A line is a row of A or a column of B. A factor is first gathered as it is packed, with word w of every
// line before word w + 1 of any. Unpacking then treats all lines alike, which suits vector instructions.
#pragma once

#include "exec/interpret/matrix/arithmetic.hpp"
#include "exec/interpret/matrix/workspace.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

struct Packing {
  Type type = Type::F16;
  uint32_t bits = 16;  // that each element takes, which is 8 for a narrower one in a byte of its own
  bool is_negated = false;
  bool is_transposed = false;  // Neighbours in memory are of neighbouring lines, and not along K.

  uint32_t words_for(uint32_t depth) const { return depth * bits / 32; }
};

// Unpacks a factor into `values[k][line]`. Requires: `lines` is a multiple of 8.
void unpack(const Packing& packing, const uint32_t* packed, uint32_t lines, uint32_t depth, float* values);

// Returns the bits of the f16 that equals the f32 in `single`. Requires: there is one.
uint32_t narrow_to_half(uint32_t single);

float value_of_scale(Type type, uint8_t bits);

// Spreads the half of A that is stored, `room.sparse_a`, over `room.a`, as `room.metadata` says for each row.
void expand_sparse(const Packing& packing, Workspace& room, Product& product);

// One warp's registers, which hold a matrix in tiles of 8 lines as fragment.hpp says.
struct WarpMatrix {
  const Registers& registers;
  std::span<const Slot> slots;
  uint32_t warp = 0;
  uint32_t lines = 16;
};

// Each of these has `stride` lines on the host, of which the matrix is the first few.
void gather_words(const WarpMatrix& matrix, uint32_t words_in_line, uint32_t* packed, size_t stride);
void read_sums(const WarpMatrix& matrix, Type type, uint32_t* sums, size_t stride);
void write_sums(const WarpMatrix& matrix, Type type, const uint32_t* sums, size_t stride);

// Reads the metadata of a warp's 16 rows. `bytes` is how much of each row is stored.
void read_metadata(const Registers& registers, Slot slot, uint32_t warp, uint32_t selector, uint32_t bits,
                   uint32_t bytes, uint64_t* rows);

// Sixteen values of 4 or 6 bits that are packed at the start of 16 bytes become a byte each.
using Chunk = std::array<uint8_t, 16>;
Chunk spread_to_bytes(const Chunk& packed, uint32_t bits, uint32_t shift);

}  // namespace kernspect::exec
