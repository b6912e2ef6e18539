// Quicker forms of wmma's loads and stores, and of products of doubles.
//
// A fragment's elements lie in its registers in an order that never changes. So when an instruction is bound,
// that order is worked out as a list of pieces, each a few bytes that are neighbours both in a row of
// registers and in the matrix. A load is then one check of bounds and a copy of each piece. A product copies
// its sources into plain matrices in the same way, and multiplies those.
#include <cmath>
#include <cstring>

#include "exec/interpret/matrix/fragment.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

// No fragment that we handle here has more elements, or longer pieces.
constexpr size_t kMostElements = 512;
constexpr uint32_t kLongestPiece = 16;

class Pieces {
 public:
  // Gives nothing for a fragment whose elements are not whole bytes in registers of their own width.
  static std::optional<Pieces> of(const Fragment& fragment, bool is_row_major) {
    const Width width = fragment.bits() == 64 ? Width::Long : Width::Word;
    const bool is_plain =
        std::ranges::count(fragment.slots(), width, &Slot::width) == std::ssize(fragment.slots());
    if (fragment.bits() % 8 != 0 || !is_plain || fragment.rows() * fragment.columns() > kMostElements)
      return std::nullopt;
    return Pieces(fragment, is_row_major);
  }

  // Returns how many bytes a matrix spans whose lines are `step` bytes apart.
  uint64_t span(uint64_t step) const { return (lines_ - 1) * step + line_bytes_; }
  uint64_t dense_step() const { return line_bytes_; }

  template <bool kToRegisters>
  void copy(const Registers& registers, uint32_t warp, void* matrix, uint64_t step) const {
    auto* bytes = static_cast<uint8_t*>(matrix);
    switch (size_) {
      case 1: return copy_each<kToRegisters, 1>(registers, warp, bytes, step);
      case 2: return copy_each<kToRegisters, 2>(registers, warp, bytes, step);
      case 4: return copy_each<kToRegisters, 4>(registers, warp, bytes, step);
      case 8: return copy_each<kToRegisters, 8>(registers, warp, bytes, step);
      default: return copy_each<kToRegisters, kLongestPiece>(registers, warp, bytes, step);
    }
  }

 private:
  struct Place {
    uint16_t line;
    uint16_t offset;  // in bytes, along that line
  };

  Pieces(const Fragment& fragment, bool is_row_major)
      : slots_(fragment.slots()),
        size_(fragment.bits() / 8),
        slot_bytes_(kWarpSize * std::max(size_, 4U)),
        lines_(is_row_major ? fragment.rows() : fragment.columns()),
        line_bytes_((is_row_major ? fragment.columns() : fragment.rows()) * size_),
        places_(fragment.elements().size()) {
    for (const Fragment::Element& element : fragment.elements()) {
      const uint32_t byte =
          element.slot * slot_bytes_ + element.lane * (slot_bytes_ / kWarpSize) + element.shift / 8;
      places_[byte / size_] = {static_cast<uint16_t>(is_row_major ? element.row : element.column),
                               static_cast<uint16_t>((is_row_major ? element.column : element.row) * size_)};
    }
    while (size_ < kLongestPiece && can_join_pairs()) join_pairs();
  }

  bool can_join_pairs() const {
    for (size_t i = 0; i < places_.size(); i += 2) {
      if (places_[i + 1].line != places_[i].line || places_[i + 1].offset != places_[i].offset + size_)
        return false;
    }
    return true;
  }

  void join_pairs() {
    for (size_t i = 0; i < places_.size() / 2; ++i) places_[i] = places_[2 * i];
    places_.resize(places_.size() / 2);
    size_ *= 2;
  }

  template <bool kToRegisters, size_t kSize>
  void copy_each(const Registers& registers, uint32_t warp, uint8_t* matrix, uint64_t step) const {
    const Place* place = places_.data();
    const size_t slot_bytes = slot_bytes_;
    for (const Slot slot : slots_) {
      uint8_t* held = registers.row<uint8_t>(slot) + warp * slot_bytes;
#pragma GCC unroll 8
      for (size_t at = 0; at < slot_bytes; at += kSize, ++place) {
        uint8_t* in_matrix = matrix + place->line * step + place->offset;
        std::memcpy(kToRegisters ? held + at : in_matrix, kToRegisters ? in_matrix : held + at, kSize);
      }
    }
  }

  std::vector<Slot> slots_;
  uint32_t size_;  // of each piece
  uint32_t slot_bytes_;
  uint32_t lines_;
  uint32_t line_bytes_;
  std::vector<Place> places_;  // in the order of the registers' bytes
};

// Of 8 columns at a time, which fill a vector.
struct DoubleProduct {
  static constexpr size_t kRun = 8;
  using Matrix = std::array<double, kMostElements>;

  std::array<Pieces, 4> pieces;
  size_t rows, depth;

  void operator()(const Op& op, Block& block) const {
    for_whole_warps(op, block, [&](uint32_t warp) { run(block.registers, warp); });
  }

  void run(const Registers& registers, uint32_t warp) const {
    std::array<Matrix, 3> sources;
    for (size_t i = 0; i < sources.size(); ++i)
      pieces[i].copy<false>(registers, warp, sources[i].data(), pieces[i].dense_step());
    auto& [a, b, c] = sources;
    for (size_t k = 0; k < depth; ++k) {
      for (size_t row = 0; row < rows; ++row) {
#pragma GCC unroll 1
        for (size_t i = 0; i < kRun; ++i)
          c[row * kRun + i] = std::fma(a[row * depth + k], b[k * kRun + i], c[row * kRun + i]);
      }
    }
    pieces[3].copy<true>(registers, warp, c.data(), pieces[3].dense_step());
  }
};

struct QuickTransfer {
  Pieces pieces;
  Site site;
  std::optional<Slot> stride;
  uint64_t element_bytes;
  uint64_t alignment;

  // What is not plainly within one window goes to the general handler, which also reports any fault.
  void operator()(const Op& op, Block& block) const {
    std::optional<Mask> rest;
    block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
      if (lanes == kWholeWarp && try_warp(op, block, warp)) return;
      if (!rest) rest.emplace();
      rest->warps[warp] = lanes;
    });
    if (rest) block.waits.arrive_at_collective(op, *rest);
  }

  bool try_warp(const Op& op, Block& block, uint32_t warp) const {
    const uint64_t base = block.address_of(op, warp * kWarpSize);
    const uint64_t elements = stride ? block.registers.read(*stride, warp * kWarpSize) : 0;
    const uint64_t step = stride ? elements * element_bytes : pieces.dense_step();
    // Lines that overlap are left too, since which of their elements a store leaves depends on its order.
    if (elements > UINT32_MAX || step < pieces.dense_step() || (base | step) % alignment != 0) return false;
    const Window window = block.memory.common_window(site, base);
    if (!window.holds(base, pieces.span(step))) return false;
    uint8_t* matrix = window.host + (base - window.start);
    if (site.access == Access::Read) {
      pieces.copy<true>(block.registers, warp, matrix, step);
    } else {
      pieces.copy<false>(block.registers, warp, matrix, step);
    }
    return true;
  }
};

// Ties go away from zero, so adding half of what is dropped rounds, and carries into the exponent if it must.
void round_warps_to_tf32(const Op& op, Block& block) {
  constexpr uint32_t kDropped = 0x1fff;
  const auto* from = block.registers.row<uint32_t>(op.in[0]);
  auto* to = block.registers.row<uint32_t>(op.out[0]);
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
    write_warp(to + size_t{warp} * kWarpSize, lanes, [bits = from + size_t{warp} * kWarpSize](size_t i) {
      return ((bits[i] & 0x7fffffff) >= 0x7f800000 ? bits[i] : bits[i] + kDropped / 2 + 1) & ~kDropped;
    });
  });
}

}  // namespace

void vectorize_double_product(Binder& in, const std::array<const Fragment*, 4>& fragments) {
  std::vector<Pieces> all;
  for (const Fragment* fragment : fragments) {
    if (std::optional<Pieces> pieces = Pieces::of(*fragment, true)) all.push_back(std::move(*pieces));
  }
  if (all.size() == fragments.size())
    use_simd(in,
             DoubleProduct{{all[0], all[1], all[2], all[3]}, fragments[0]->rows(), fragments[0]->columns()});
}

void vectorize_fragment_transfer(Binder& in, const Fragment& fragment, bool is_row_major,
                                 std::optional<Slot> stride, uint64_t alignment) {
  std::optional<Pieces> pieces = Pieces::of(fragment, is_row_major);
  if (!pieces || simd_level() == SimdLevel::None) return;
  const Site site =
      Site::of(in.op, in.instruction.opcode == Opcode::WmmaStore ? Access::Write : Access::Read);
  in.action.run = QuickTransfer{std::move(*pieces), site, stride, fragment.bits() / 8, alignment};
}

void vectorize_rounding_to_tf32(Binder& in) {
  const Instruction& instruction = in.instruction;
  const bool is_plain = instruction.type() == Type::TF32 && instruction.has(Modifier::Rna) &&
                        !instruction.has(Modifier::Satfinite) && !instruction.has(Modifier::Relu);
  if (is_plain && holds<uint32_t>(in.op.in[0]) && holds<uint32_t>(in.op.out[0]))
    use_simd<round_warps_to_tf32>(in);
}

}  // namespace kernspect::exec
