// wmma, and the mma shapes that simd_matrix.cpp leaves. The results are those of matrix.cpp.
//
// A fragment's elements lie in its registers in an order that never changes. So when an instruction is bound,
// that order is worked out as a list of pieces, each a few bytes that are neighbours both in a row of
// registers and in the matrix. A load is then one check of bounds and a copy of each piece. A product copies
// its sources into plain matrices in the same way, and multiplies those.
#include <cmath>
#include <cstring>

#include "exec/interpret/fragment.hpp"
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

  // Of a matrix whose lines are `step` bytes apart.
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

// How each type of element is held, and what it means.
struct HalfElement {
  using Bits = uint16_t;

  // With no arithmetic on subnormals, which is slow.
  static double widen(Bits bits) {
    constexpr uint32_t kRebias = (127 - 15) << 23;
    const uint32_t size = bits & 0x7fffU;
    const uint32_t normal = (size << 13) + kRebias + (size >= 0x7c00 ? kRebias : 0);
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
    return std::bit_cast<float>((size < 0x400 ? subnormal : normal) | (bits & 0x8000U) << 16);
  }
};

struct BrainElement {
  using Bits = uint16_t;
  static double widen(Bits bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

struct Tf32Element {
  using Bits = uint32_t;
  static double widen(Bits bits) { return std::bit_cast<float>(bits & 0xffffe000); }
};

template <class T>
struct PlainElement {
  using Bits = T;
  static double widen(T value) { return value; }

  static T narrow(double sum) {
    if constexpr (std::is_integral_v<T>) return static_cast<T>(static_cast<int64_t>(sum));
    if constexpr (std::is_same_v<T, float>)
      return sum != sum ? std::bit_cast<float>(0x7fffffff) : static_cast<float>(sum);
    return static_cast<T>(sum);
  }
};

// Of 8 columns at a time, which fill a vector. Only a product of doubles needs rounding, and so is fused.
template <class Source, class Sum>
struct FragmentProduct {
  static constexpr size_t kRun = 8;
  using Matrix = std::array<double, kMostElements>;

  std::array<Pieces, 4> pieces;
  size_t rows, columns, depth;

  void operator()(const Op& op, Block& block) const {
    for_whole_warps(op, block, [&](uint32_t warp) { run(block.registers, warp); });
  }

  template <class Element>
  static void read(const Pieces& from, const Registers& registers, uint32_t warp, size_t count,
                   Matrix& matrix) {
    std::array<typename Element::Bits, kMostElements> bits;
    from.copy<false>(registers, warp, bits.data(), from.dense_step());
    for (size_t i = 0; i < count; ++i) matrix[i] = Element::widen(bits[i]);
  }

  void run(const Registers& registers, uint32_t warp) const {
    Matrix a;
    Matrix b;
    Matrix c;
    read<Source>(pieces[0], registers, warp, rows * depth, a);
    read<Source>(pieces[1], registers, warp, depth * columns, b);
    read<Sum>(pieces[2], registers, warp, rows * columns, c);
    for (size_t row = 0; row < rows; row += kRun) {
      for (size_t column = 0; column < columns; column += kRun)
        add_products(&a[row * depth], &b[column], &c[row * columns + column]);
    }
    std::array<typename Sum::Bits, kMostElements> results;
    for (size_t i = 0, count = rows * columns; i < count; ++i) results[i] = Sum::narrow(c[i]);
    pieces[3].template copy<true>(registers, warp, results.data(), pieces[3].dense_step());
  }

  // For one tile of 8 by 8 sums, which stay in registers meanwhile.
  void add_products(const double* a, const double* b, double* c) const {
    using Line [[gnu::vector_size(kRun * sizeof(double))]] = double;
    Line sums[kRun];
#pragma GCC unroll 8
    for (size_t row = 0; row < kRun; ++row) std::memcpy(&sums[row], c + row * columns, sizeof(Line));
    for (size_t k = 0; k < depth; ++k) {
      Line factors;
      std::memcpy(&factors, b + k * columns, sizeof factors);
#pragma GCC unroll 8
      for (size_t row = 0; row < kRun; ++row) {
        if constexpr (std::is_same_v<Source, PlainElement<double>>) {
          for (size_t i = 0; i < kRun; ++i)
            sums[row][i] = std::fma(a[row * depth + k], factors[i], sums[row][i]);
        } else {
          sums[row] += a[row * depth + k] * factors;
        }
      }
    }
#pragma GCC unroll 8
    for (size_t row = 0; row < kRun; ++row) std::memcpy(c + row * columns, &sums[row], sizeof(Line));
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
      return ((bits[i] & 0x7fffffff) > 0x7f800000 ? 0x7fffffff : bits[i] + kDropped / 2 + 1) & ~kDropped;
    });
  });
}

}  // namespace

void vectorize_fragment_product(Binder& in, const std::array<const Fragment*, 4>& fragments) {
  const auto& [a, b, c, d] = fragments;
  std::vector<Pieces> all;
  for (const Fragment* fragment : fragments) {
    if (std::optional<Pieces> pieces = Pieces::of(*fragment, true)) all.push_back(std::move(*pieces));
  }
  if (all.size() != fragments.size() || a->type() != b->type() || c->type() != d->type()) return;
  const auto use = [&, rows = c->rows(), columns = c->columns(),
                    depth = a->columns()]<class Source, class Sum>(Source, Sum) {
    use_simd(in, FragmentProduct<Source, Sum>{{all[0], all[1], all[2], all[3]}, rows, columns, depth});
  };
  const auto is = [source = a->type(), sum = c->type()](Type of_sources, Type of_sums) {
    return source == of_sources && sum == of_sums;
  };
  if (is(Type::F16, Type::F32)) use(HalfElement{}, PlainElement<float>{});
  if (is(Type::BF16, Type::F32)) use(BrainElement{}, PlainElement<float>{});
  if (is(Type::TF32, Type::F32)) use(Tf32Element{}, PlainElement<float>{});
  if (is(Type::S8, Type::S32)) use(PlainElement<int8_t>{}, PlainElement<int32_t>{});
  if (is(Type::U8, Type::S32)) use(PlainElement<uint8_t>{}, PlainElement<int32_t>{});
  if (is(Type::F64, Type::F64)) use(PlainElement<double>{}, PlainElement<double>{});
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
