// `tcgen05.mma`: a product whose sums are in tensor memory. One thread issues it, for one block or for a
// pair.
//
// Its shape and types are in a register, so they are decoded each time. Each block of a pair has half of the
// rows of A and D, and half of the columns of B, and needs all of B. Within a block, D lies in panels. With
// 128 rows there is one. With 64 rows, either each quarter of the lanes has 16 rows, or each half has all
// rows of half of the columns (9.7.16.10.5).
#include <bitset>
#include <cmath>

#include "exec/interpret/matrix/shared_matrix.hpp"
#include "exec/interpret/matrix/tcgen05.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kCellsInColumn = TensorMemory::kLanes;

enum class ProductKind : uint8_t { F16, Tf32, Narrow, Integer, ScaledNarrow, ScaledFour, ScaledNvFour };

// What the text of the instruction says. Each operand is given by its number, which is 0 if it is absent.
struct TensorForm {
  ProductKind kind = ProductKind::F16;
  bool is_sparse = false;
  bool is_weight_stationary = false;
  bool is_a_in_tensor_memory = false;
  uint32_t scales = 0;  // for each line
  size_t descriptor = 0;
  size_t idle_lanes = 0;
  size_t keeps_d = 0;
  size_t last = 0;  // the shift of D, or with .ws the mask of zero columns

  bool has_four_bits() const { return kind >= ProductKind::ScaledFour; }
};

// What the instruction descriptor adds (9.7.16.4.2).
struct TensorShape {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
  Type sum_type = Type::F32;
  Packing a;
  Packing b;
};

Type type_of_factor(ProductKind kind, uint32_t code) {
  using enum Type;
  constexpr std::array kNarrow = {E4M3, E5M2, None, E2M3, E3M2, E2M1, None, None};
  switch (kind) {
    case ProductKind::F16: return code < 2 ? std::array{F16, BF16}[code] : None;
    case ProductKind::Tf32: return code == 2 ? TF32 : None;
    case ProductKind::Integer: return code < 2 ? std::array{U8, S8}[code] : None;
    case ProductKind::Narrow:
    case ProductKind::ScaledNarrow: return kNarrow[code];
    default: return code == 1 ? E2M1 : None;
  }
}

TensorShape decode_shape(const TensorForm& form, uint32_t descriptor) {
  const auto field = [descriptor](uint32_t first, uint32_t bits) {
    return descriptor >> first & ((1U << bits) - 1);
  };
  const auto factor = [&](uint32_t which) {
    const Type type = type_of_factor(form.kind, field(7 + 3 * which, 3));
    return Packing{type, form.has_four_bits() ? 4 : std::max(bits_of(type), 8U), field(13 + which, 1) != 0,
                   field(15 + which, 1) != 0};
  };
  TensorShape shape{.m = form.scales != 0 ? field(27, 2) << 7 : field(24, 5) << 4,
                    .n = field(17, 6) << 3,
                    .a = factor(0),
                    .b = factor(1)};
  shape.k = (form.is_sparse ? 512 : 256) / shape.b.bits;
  if (form.scales == 0) shape.sum_type = std::array{Type::F16, Type::F32, Type::S32, Type::None}[field(4, 2)];
  return shape;
}

bool is_valid(const TensorForm& form, const TensorShape& shape, uint32_t blocks) {
  const uint32_t rows = shape.m / blocks;
  const bool has_good_rows = rows == 128 || rows == 64 || (rows == 32 && form.is_weight_stationary);
  const uint32_t step = form.is_weight_stationary ? 64 : 8 * blocks;
  return has_good_rows && shape.n != 0 && shape.n <= kMostLines && shape.n % step == 0 &&
         shape.a.type != Type::None && shape.b.type != Type::None && shape.sum_type != Type::None &&
         (shape.sum_type == Type::S32) == (form.kind == ProductKind::Integer);
}

struct Panel {
  uint32_t lane = 0;
  uint32_t first_row = 0;
  uint32_t rows = 0;
  uint32_t first_column = 0;
  uint32_t columns = 0;
};

class TensorProduct {
 public:
  TensorProduct(const TensorForm& form, const Op& op, Block& block, uint32_t lane)
      : form_(form),
        op_(op),
        block_(block),
        lane_(lane),
        blocks_(blocks_of(op, block, lane)),
        descriptor_(static_cast<uint32_t>(operand(form.descriptor))),
        shape_(decode_shape(form, descriptor_)),
        access_{&op, lane} {}

  void run() {
    require_supported();
    const Type sums = shape_.sum_type;
    Arithmetic rule = choose_arithmetic(block_.program.architecture, *op_.source,
                                        {sums, shape_.a.type, shape_.b.type, sums});
    rule.saturates = (descriptor_ >> 3 & 1) != 0;
    read_b();
    const auto rows = static_cast<uint32_t>(shape_.m / blocks_.size());
    const bool splits_columns = form_.is_weight_stationary || (blocks_.size() == 2 && !form_.is_sparse);
    const uint32_t panels = rows == 128 ? 1 : (splits_columns ? 128 / rows : 4);
    for (uint32_t index = 0; index < blocks_.size(); ++index) {
      for (uint32_t i = 0; i < panels; ++i) {
        const uint32_t lane = i * TensorMemory::kLanes / panels;
        multiply_panel(rule, index,
                       splits_columns ? Panel{lane, 0, rows, i * shape_.n / panels, shape_.n / panels}
                                      : Panel{lane, i * rows / panels, rows / panels, 0, shape_.n});
      }
    }
    block_.work += shape_.n;
    if (block_.observer) block_.observer->access_in_bulk(access_);
  }

 private:
  uint64_t operand(size_t index, size_t part = 0) const { return value_of(op_, block_, index, lane_, part); }

  void require_supported() const {
    if (!is_valid(form_, shape_, static_cast<uint32_t>(blocks_.size())) ||
        (descriptor_ >> 2 & 1) != (form_.is_sparse ? 1 : 0)) {
      throw Fault{
          FindingKind::BadAccess, lane_,
          fmt::format("the instruction descriptor {:#x}, with M = {} and N = {}, is not valid for '{}'",
                      descriptor_, shape_.m, shape_.n, op_.source->text)};
    }
    if (form_.has_four_bits() && descriptor_ >> 31 != 0)
      throw refusal_at_run(op_, lane_, "its descriptor asks for K = 96");
    constexpr uint64_t kMasksOrShifts = uint64_t{1} << 39 | uint64_t{0x3f} << 56;
    if (form_.is_weight_stationary && form_.last != 0 && (operand(form_.last) & kMasksOrShifts) != 0)
      throw refusal_at_run(op_, lane_, "it masks or shifts the columns of B");
  }

  SharedMatrix shared_factor(Block& owner, size_t index, const Packing& packing) const {
    SharedMatrix matrix(op_, owner, operand(index), lane_);
    if (packing.type == Type::E2M1 && packing.bits == 8) matrix.expect_padded(4);
    if (packing.type == Type::E2M3 || packing.type == Type::E3M2) matrix.expect_padded(6);
    return matrix;
  }

  // The cells of a panel's lanes, from the address in an operand on.
  const uint32_t* cells_of(const Block& owner, size_t index, const Panel& panel, uint32_t columns,
                           uint32_t skipped = 0) {
    const TensorAddress start = TensorAddress::of(operand(index));
    return reach_tensor(owner, {start.lane + panel.lane, start.column + skipped}, panel.rows, columns, lane_,
                        access_.reads);
  }

  void read_b() {
    const auto lines = static_cast<uint32_t>(shape_.n / blocks_.size());
    for (uint32_t index = 0; index < blocks_.size(); ++index)
      shared_factor(*blocks_[index], 2, shape_.b)
          .gather(shape_.b, {0, lines, shape_.k}, room_.packed.data(), index * lines, shape_.n,
                  access_.reads);
    unpack(shape_.b, room_.packed.data(), shape_.n, shape_.k, room_.b.data());
  }

  void read_a(Block& owner, const Panel& panel, Product& product) {
    const uint32_t stored = form_.is_sparse ? shape_.k / 2 : shape_.k;
    Packing packing = shape_.a;
    if (form_.is_a_in_tensor_memory) {
      packing.is_transposed = false;
      const uint32_t* cells = cells_of(owner, 1, panel, packing.words_for(stored));
      for (size_t word = 0; word < packing.words_for(stored); ++word)
        std::copy_n(cells + word * kCellsInColumn, panel.rows, &room_.packed[word * panel.rows]);
    } else {
      shared_factor(owner, 1, packing)
          .gather(packing, {panel.first_row, panel.rows, stored}, room_.packed.data(), 0, panel.rows,
                  access_.reads);
    }
    unpack(packing, room_.packed.data(), panel.rows, stored,
           form_.is_sparse ? room_.sparse_a.data() : room_.a.data());
    if (!form_.is_sparse) return;
    read_tensor_metadata(owner, panel);
    expand_sparse(packing, room_, product);
  }

  // A row of narrow elements has two columns of its own lane. With wider ones, rows r and r + 8 share the
  // cells of both their lanes in one column, which the selector chooses.
  void read_tensor_metadata(const Block& owner, const Panel& panel) {
    const bool is_wide = shape_.a.bits >= 16;
    const uint32_t* cells = cells_of(owner, 3, panel, is_wide ? 1 : 2, is_wide ? descriptor_ & 3 : 0);
    for (uint32_t row = 0; row < panel.rows; ++row) {
      const uint32_t shift = row / 8 % 2 * 16;
      room_.metadata[row] =
          is_wide ? (cells[row & ~8U] >> shift & 0xffff) | (cells[row | 8] >> shift & 0xffff) << 16
                  : cells[row] | uint64_t{cells[kCellsInColumn + row]} << 32;
    }
  }

  // Line i has its scales in lane i % 32 and column i / 32, with a copy in each quarter of the lanes.
  void read_scales(const Block& owner, size_t index, uint32_t byte, const Panel& panel, uint32_t lines,
                   float* values, size_t stride) {
    const uint32_t* cells =
        cells_of(owner, index, {.lane = panel.lane, .rows = kWarpSize}, (lines + kWarpSize - 1) / kWarpSize);
    const Type type = (descriptor_ >> 23 & 1) != 0 ? Type::UE8M0 : Type::UE4M3;
    for (uint32_t line = 0; line < lines; ++line) {
      const uint32_t bytes = cells[line / kWarpSize * kCellsInColumn + line % kWarpSize] >> 8 * byte;
      for (uint32_t part = 0; part < form_.scales; ++part)
        values[part * stride + line] = value_of_scale(type, static_cast<uint8_t>(bytes >> 8 * part));
    }
  }

  // Says for each row of a panel whether the instruction leaves it alone.
  std::bitset<kMostRows> idle_rows(uint32_t index, const Panel& panel, uint32_t first_lane) const {
    std::bitset<kMostRows> lanes;
    for (size_t word = 4; form_.idle_lanes != 0 && word-- > 0;)
      lanes = lanes << kWarpSize |
              std::bitset<kMostRows>(operand(form_.idle_lanes, size_t{4} * index + word) & UINT32_MAX);
    return lanes >> (first_lane + panel.lane);
  }

  void multiply_panel(const Arithmetic& rule, uint32_t index, const Panel& panel) {
    Block& owner = *blocks_[index];
    const TensorAddress start = TensorAddress::of(operand(0));
    uint32_t* cells = reach_tensor(owner, {start.lane + panel.lane, start.column}, panel.rows, panel.columns,
                                   lane_, access_.writes);
    Product product{panel.rows, panel.columns, shape_.k,      room_.a.data(), &room_.b[panel.first_column],
                    shape_.n,   cells,         kCellsInColumn};
    read_a(owner, panel, product);
    if (form_.scales != 0) {
      read_scales(owner, form_.descriptor + 1, descriptor_ >> 29 & 3, panel, panel.rows,
                  room_.scales_of_a.data(), panel.rows);
      read_scales(owner, form_.descriptor + 2, descriptor_ >> 4 & 3, panel, panel.columns,
                  room_.scales_of_b.data(), shape_.n);
      product.scales = form_.scales;
      product.scales_of_a = room_.scales_of_a.data();
      product.scales_of_b = room_.scales_of_b.data();
    }
    const std::bitset<kMostRows> idle = idle_rows(index, panel, start.lane);
    const int shift =
        form_.last != 0 && !form_.is_weight_stationary ? static_cast<int>(operand(form_.last)) : 0;
    const bool is_half = shape_.sum_type == Type::F16;
    if (!is_half && idle.none() && shift == 0 && keeps_d_) return multiply(rule, product);

    product.d = room_.d.data();
    for_each_cell(panel,
                  [&](size_t cell, uint32_t) { product.d[cell] = operand_of_sum(cells[cell], shift); });
    multiply(rule, product);
    for_each_cell(panel, [&](size_t cell, uint32_t row) {
      if (!idle[row]) cells[cell] = is_half ? narrow_to_half(product.d[cell]) : product.d[cell];
    });
  }

  uint32_t operand_of_sum(uint32_t cell, int shift) const {
    if (!keeps_d_) return 0;
    if (shape_.sum_type == Type::S32) return cell;
    const float sum = shape_.sum_type == Type::F16 ? static_cast<float>(kF16.decode(cell & 0xffff))
                                                   : std::bit_cast<float>(cell);
    return std::bit_cast<uint32_t>(std::ldexp(sum, -shift));
  }

  template <class Visit>
  static void for_each_cell(const Panel& panel, const Visit& visit) {
    for (size_t column = 0; column < panel.columns; ++column) {
      for (uint32_t row = 0; row < panel.rows; ++row) visit(column * kCellsInColumn + row, row);
    }
  }

  const TensorForm& form_;
  const Op& op_;
  Block& block_;
  const uint32_t lane_;
  const std::vector<Block*> blocks_;
  const uint32_t descriptor_;
  const TensorShape shape_;
  BulkAccess access_;
  const bool keeps_d_ = operand(form_.keeps_d) != 0;
  Workspace& room_ = workspace();
};

uint32_t take_scale_count(Binder& in, ProductKind kind) {
  if (!in.take(Modifier::BlockScale)) return 0;
  in.take_one({Modifier::ScaleVec1X, Modifier::ScaleVec2X, Modifier::Block32});
  if (in.take_one({Modifier::ScaleVec4X, Modifier::Block16})) return 4;
  return kind == ProductKind::ScaledNarrow ? 1 : 2;
}

}  // namespace

void bind_tensor_product(Binder& in) {
  TensorForm form;
  form.kind = static_cast<ProductKind>(
      in.require_one({Modifier::KindF16, Modifier::KindTf32, Modifier::KindF8f6f4, Modifier::KindI8,
                      Modifier::KindMxf8f6f4, Modifier::KindMxf4, Modifier::KindMxf4nvf4}));
  form.is_sparse = in.take(Modifier::Sp);
  form.is_weight_stationary = in.take(Modifier::Ws);
  form.is_a_in_tensor_memory = in.operand(1).is(OperandKind::Address);
  form.scales = take_scale_count(in, form.kind);
  form.descriptor = form.is_sparse ? 4 : 3;
  if (in.operand(form.descriptor + 1).is(OperandKind::Vector)) form.idle_lanes = form.descriptor + 1;
  form.keeps_d = form.descriptor + 1 + (form.scales != 0 ? 2 : 0) + (form.idle_lanes != 0 ? 1 : 0);
  if (form.keeps_d + 1 < in.operand_count()) form.last = form.keeps_d + 1;
  if (in.take(Modifier::Ashift)) throw Unsupported{"the PTX ISA does not say when .ashift shifts"};
  in.use_each_lane(
      [form](const Op& op, Block& block, uint32_t lane) { TensorProduct(form, op, block, lane).run(); });
}

}  // namespace kernspect::exec
