#include "exec/interpret/matrix/shared_matrix.hpp"

#include <cstring>

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

constexpr uint32_t kPieceBytes = sizeof(Chunk);

uint32_t bytes_in_field(uint64_t descriptor, uint32_t shift) {
  return static_cast<uint32_t>(descriptor >> shift & low_bits(14)) * kPieceBytes;
}

}  // namespace

// `wgmma` has only the upper two of the three bits that choose a swizzle.
SharedMatrix::SharedMatrix(const Op& op, Block& owner, uint64_t descriptor, uint32_t lane)
    : owner_(owner),
      lane_(lane),
      start_(bytes_in_field(descriptor, 0)),
      leading_(bytes_in_field(descriptor, 16)),
      stride_(bytes_in_field(descriptor, 32)) {
  constexpr std::array<uint32_t, 4> kWidths = {0, 128, 64, 32};
  swizzle_ = {kWidths[descriptor >> 62], kPieceBytes, static_cast<uint32_t>(descriptor >> 49 & 7)};
  if (op.source->opcode == Opcode::WgmmaMma) return;
  const uint64_t mode = descriptor >> 61;
  if (mode == 1) swizzle_ = {128, 32, swizzle_.first_line};
  if (mode % 2 == 1 && mode != 1)
    throw Fault{FindingKind::BadAccess, lane,
                fmt::format("the matrix descriptor {:#x} has no valid swizzle", descriptor)};
  if ((descriptor >> 52 & 1) != 0)
    throw refusal_at_run(op, lane, "its descriptor has an absolute leading address");
}

uint32_t SharedMatrix::along_k(uint32_t line, uint32_t byte) const {
  if (swizzle_.width != 0) return line / 8 * stride_ + line % 8 * swizzle_.width + byte;
  return line / 8 * stride_ + line % 8 * kPieceBytes + byte / kPieceBytes * leading_;
}

// With atoms of 32 bytes, a group has only 4 values of k.
uint32_t SharedMatrix::across_lines(uint32_t k, uint32_t byte) const {
  const uint32_t width = swizzle_.width;
  if (width == 0) return byte / kPieceBytes * stride_ + k / 8 * leading_ + k % 8 * kPieceBytes;
  const uint32_t shift = swizzle_.atom == kPieceBytes ? 3 : 2;
  return (byte >> std::countr_zero(width)) * leading_ + (byte & (width - 1)) + (k >> shift) * stride_ +
         (k & ((1U << shift) - 1)) * width;
}

Chunk SharedMatrix::read(uint32_t offset, uint32_t warps, std::vector<Range>& reads) const {
  const uint32_t address = swizzle_(start_ + offset);
  const Window shared = owner_.memory.own_shared();
  if (!shared.holds(address, kPieceBytes))
    throw owner_.memory.explain({Space::Shared, Access::Read}, address, kPieceBytes, kPieceBytes, lane_);
  if (owner_.observer) reads.push_back({Range::Memory::Shared, &owner_, address, kPieceBytes, warps});
  Chunk piece;
  std::memcpy(piece.data(), shared.host + address, kPieceBytes);
  return padded_bits_ == 0 ? piece : spread_to_bytes(piece, padded_bits_, padded_bits_ == 4 ? 2 : 0);
}

void SharedMatrix::gather(const Packing& packing, const Part& part, uint32_t* packed, uint32_t to_line,
                          uint32_t stride, std::vector<Range>& reads) const {
  if (packing.is_transposed) {
    const uint32_t size = packing.bits / 8;
    if (size == 0 || part.lines * size % kPieceBytes != 0)
      throw Fault{FindingKind::BadAccess, lane_, "a matrix of this type and shape cannot be transposed"};
    for (uint32_t k = 0; k < part.depth; ++k) {
      uint8_t* to = reinterpret_cast<uint8_t*>(packed) + size_t{k * stride + to_line} * size;
      for (uint32_t byte = 0; byte < part.lines * size; byte += kPieceBytes)
        std::memcpy(to + byte, read(across_lines(k, part.first_line * size + byte), part.warps, reads).data(),
                    kPieceBytes);
    }
    return;
  }
  for (uint32_t line = 0; line < part.lines; ++line) {
    for (uint32_t word = 0; word < packing.words_for(part.depth); word += 4) {
      const auto words = std::bit_cast<std::array<uint32_t, 4>>(
          read(along_k(part.first_line + line, 4 * word), part.warps, reads));
      for (size_t i = 0; i < words.size(); ++i) packed[(word + i) * stride + to_line + line] = words[i];
    }
  }
}

}  // namespace kernspect::exec
