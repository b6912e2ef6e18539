// `mma` and `wmma.mma`, which have all their matrices in one warp's registers.
#include <cmath>

#include "exec/interpret/matrix/factor.hpp"
#include "exec/interpret/matrix/fragment.hpp"

namespace kernspect::exec {
namespace {

enum MmaOperand : size_t { kA = 1, kB, kC, kMetadata, kSelector };

struct WarpProduct {
  Arithmetic rule;
  ptx::MatrixShape shape;
  ProductTypes types;
  Packing a;
  Packing b;
  std::vector<Slot> slots_of_a;
  std::vector<Slot> slots_of_b;
  bool is_sparse = false;
  uint32_t scales = 0;
  Type scale_type = Type::None;

  void run(const Op& op, const Registers& registers, uint32_t warp) const {
    Workspace& room = workspace();
    // A product of 8 rows gets 8 more, of zeros.
    const uint32_t rows = std::max<uint32_t>(shape.m, 16);
    Product product{rows, shape.n, shape.k, room.a.data(), room.b.data(), shape.n, room.d.data(), rows};
    const uint32_t stored = is_sparse ? shape.k / 2 : shape.k;
    if (rows != shape.m) std::fill_n(room.packed.begin(), rows * a.words_for(stored), 0);
    if (rows != shape.m) std::fill_n(room.d.begin(), rows * shape.n, 0);

    gather_words({registers, slots_of_a, warp, shape.m}, a.words_for(stored), room.packed.data(), rows);
    unpack(a, room.packed.data(), rows, stored, is_sparse ? room.sparse_a.data() : room.a.data());
    gather_words({registers, slots_of_b, warp, shape.n}, b.words_for(shape.k), room.packed.data(), shape.n);
    unpack(b, room.packed.data(), shape.n, shape.k, room.b.data());
    read_sums({registers, op.operand(kC), warp, shape.m}, types.c, room.d.data(), rows);
    if (is_sparse) {
      const auto selector = static_cast<uint32_t>(registers.read(op.operand(kSelector)[0], 0));
      read_metadata(registers, op.operand(kMetadata)[0], warp, selector, a.bits, stored * a.bits / 8,
                    room.metadata.data());
      expand_sparse(a, room, product);
    }
    if (scales != 0) read_scales(op, registers, warp, room, product);
    multiply(rule, product);
    write_sums({registers, op.out, warp, shape.m}, types.d, room.d.data(), rows);
  }

  // Each factor has a register of scales, and then says which of its bytes count, and in which lanes of a
  // quad.
  void read_scales(const Op& op, const Registers& registers, uint32_t warp, Workspace& room,
                   Product& product) const {
    const auto read = [&](size_t operand, uint32_t lines, float* values) {
      const uint32_t first = warp * kWarpSize;
      const uint64_t byte = registers.read(op.operand(operand + 1)[0], first) & 3;
      const uint64_t choice = registers.read(op.operand(operand + 1)[1], first) & 3;
      for (uint32_t line = 0; line < lines; ++line) {
        const auto lane = static_cast<uint32_t>(line % 8 * 4 + (choice * (lines / 8) + line / 8) % 4);
        const uint64_t bytes = registers.read(op.operand(operand)[0], first + lane) >> 8 * byte;
        for (uint32_t part = 0; part < scales; ++part)
          values[part * lines + line] = value_of_scale(scale_type, static_cast<uint8_t>(bytes >> 8 * part));
      }
      return values;
    };
    const size_t of_a = is_sparse ? kSelector + 1 : kC + 1;
    product.scales = scales;
    product.scales_of_a = read(of_a, shape.m, room.scales_of_a.data());
    product.scales_of_b = read(of_a + 2, shape.n, room.scales_of_b.data());
  }
};

// The two kinds whose layout is not that of WarpMatrix: those of doubles, and the first shape of sm_70.
struct FragmentProduct {
  Fragment a;
  Fragment b;
  Fragment c;
  Fragment d;
  Arithmetic rule;
  bool has_tensor_core = true;  // From sm_80 on, the shape of sm_70 is done in ordinary arithmetic.

  void run(const Registers& registers, uint32_t warp) const {
    const std::vector<double> left = a.read(registers, warp);
    const std::vector<double> right = b.read(registers, warp);
    std::vector<double> sums = c.read(registers, warp);
    const size_t width = c.columns();
    for (size_t i = 0; i < sums.size(); ++i) {
      const size_t row = i / width;
      const size_t column =
          i % width + (b.columns() == width ? 0 : row / width * width);  // in this row's quad
      sums[i] = add_line(&left[row * a.columns()], &right[column], sums[i]);
    }
    d.write(registers, warp, sums);
  }

  double add_line(const double* row, const double* column, double sum) const {
    if (d.type() == Type::F64) {
      for (size_t k = 0; k < a.columns(); ++k) sum = std::fma(row[k], column[k * b.columns()], sum);
      return sum;
    }
    if (!has_tensor_core) {
      float products = 0;
      for (size_t k = 0; k < a.columns(); ++k)
        products += static_cast<float>(row[k] * column[k * b.columns()]);
      return products + static_cast<float>(sum);
    }
    std::array<float, 4> left;
    std::array<float, 4> right;
    for (size_t k = 0; k < left.size(); ++k) {
      left[k] = static_cast<float>(row[k]);
      right[k] = static_cast<float>(column[k * b.columns()]);
    }
    auto bits = std::bit_cast<uint32_t>(static_cast<float>(sum));
    return std::bit_cast<float>(add_block(rule, {1, 1, 4, left.data(), right.data(), 1, &bits, 1}, 0, 0, 0));
  }
};

void bind_fragment_product(Binder& in, const Arithmetic& rule, bool is_a_row_major, bool is_b_row_major) {
  const std::array<Type, 4> types = product_types(in.instruction);
  const auto fragment = [&](MatrixRole role, size_t index) {
    const std::span<const Slot> slots = index == 0 ? std::span(in.op.out) : in.op.operand(index);
    if (types[0] == Type::F64) return Fragment(in.instruction, role, types[index], slots);
    return Fragment::of_quads(role, role == MatrixRole::A ? is_a_row_major : is_b_row_major, types[index],
                              {slots.begin(), slots.end()});
  };
  auto product = std::make_shared<FragmentProduct>(FragmentProduct{
      fragment(MatrixRole::A, kA), fragment(MatrixRole::B, kB), fragment(MatrixRole::Accumulator, kC),
      fragment(MatrixRole::Accumulator, 0), rule, in.program.architecture < 80});
  in.take(Modifier::Rn);
  use_for_warp(in,
               [product](const Op&, Block& block, uint32_t warp) { product->run(block.registers, warp); });
  if (types[0] == Type::F64)
    vectorize_double_product(in, {&product->a, &product->b, &product->c, &product->d});
}

// Returns how many scales each line has.
uint32_t take_scales(Binder& in) {
  if (!in.take(Modifier::BlockScale)) return 0;
  const size_t usual = in.instruction.has(Modifier::KindMxf8f6f4) ? 0 : 1;
  return 1U
         << in.take_one({Modifier::ScaleVec1X, Modifier::ScaleVec2X, Modifier::ScaleVec4X}).value_or(usual);
}

}  // namespace

void bind_mma(Binder& in) {
  const Instruction& instruction = in.instruction;
  const auto [d, a, b, c] = product_types(instruction);
  const ProductTypes types{d, a, b, c};
  const Arithmetic rule = choose_arithmetic(in.program.architecture, instruction, types);
  const bool is_a_row_major = in.require_one({Modifier::Row, Modifier::Col}) == 0;
  const bool is_b_row_major = in.require_one({Modifier::SecondRow, Modifier::SecondCol}) == 0;
  if (instruction.shape == ptx::MatrixShape{8, 8, 4} || d == Type::F64)
    return bind_fragment_product(in, rule, is_a_row_major, is_b_row_major);

  if (in.take(Modifier::Popc)) in.require_one({Modifier::Xor, Modifier::And});
  if (d == Type::S32) in.take(Modifier::Satfinite);
  in.take_one({Modifier::KindMxf4, Modifier::KindMxf4nvf4});
  const bool has_bytes = in.take_one({Modifier::KindF8f6f4, Modifier::KindMxf8f6f4}).has_value();
  WarpProduct product{.rule = rule,
                      .shape = instruction.shape,
                      .types = types,
                      .a = {a, has_bytes ? 8 : bits_of(a)},
                      .b = {b, has_bytes ? 8 : bits_of(b)},
                      .slots_of_a = in_order_of_tiles(instruction, MatrixRole::A, a, in.op.operand(kA)),
                      .slots_of_b = in_order_of_tiles(instruction, MatrixRole::B, b, in.op.operand(kB)),
                      .is_sparse = in.take_one({Modifier::Sp, Modifier::SpOrderedMetadata}).has_value(),
                      .scales = take_scales(in),
                      .scale_type = instruction.types[4]};
  if (has_transposed_sums(instruction.shape)) {
    std::swap(product.shape.m, product.shape.n);
    std::swap(product.a, product.b);
    std::swap(product.slots_of_a, product.slots_of_b);
  }
  use_for_warp(
      in, [product](const Op& op, Block& block, uint32_t warp) { product.run(op, block.registers, warp); });
}

}  // namespace kernspect::exec
