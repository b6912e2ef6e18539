// A matrix in shared memory, as the 64-bit descriptors of `wgmma` and `tcgen05` give it.
//
// It is made of pieces of 16 bytes. Usually a piece runs along K, and 8 lines of them are neighbours. In a
// transposed matrix a piece runs across lines, and 8 values of k are. Two strides lead from each such group
// to the next. The ISA calls them the leading and the stride dimension's offsets (9.7.15.5.1.2).
#pragma once

#include "exec/interpret/matrix/factor.hpp"
#include "exec/interpret/swizzle.hpp"

namespace kernspect::exec {

class SharedMatrix {
 public:
  // Throws a Fault of `lane` if `descriptor` is not valid.
  SharedMatrix(const Op& op, Block& owner, uint64_t descriptor, uint32_t lane);

  // Values of 4 or 6 bits are padded to 16 bytes here, and then get a byte each.
  void expect_padded(uint32_t bits) { padded_bits_ = bits; }

  struct Part {
    uint32_t first_line = 0;
    uint32_t lines = 0;
    uint32_t depth = 0;
    uint32_t warps = 0;  // as in Range
  };

  // Puts its lines into `packed` from `to_line` on, as `unpack` wants them among `stride` lines. If the block
  // is watched, it adds what it reads to `reads`.
  void gather(const Packing& packing, const Part& part, uint32_t* packed, uint32_t to_line, uint32_t stride,
              std::vector<Range>& reads) const;

 private:
  uint32_t along_k(uint32_t line, uint32_t byte) const;
  uint32_t across_lines(uint32_t k, uint32_t byte) const;
  Chunk read(uint32_t offset, uint32_t warps, std::vector<Range>& reads) const;

  Block& owner_;
  uint32_t lane_;
  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  Swizzle swizzle_;
  uint32_t padded_bits_ = 0;
};

}  // namespace kernspect::exec
