// `wgmma.mma_async`: a product of 64 rows, by four warps together. It is complete as soon as all four have
// come.
//
// They must wait for each other, though each has rows of its own. CUTLASS lets one thread give a buffer back
// once its own warp has waited for the product, and no other warp may then still have to read it.
#include <numeric>

#include "exec/interpret/binder.hpp"
#include "exec/interpret/matrix/shared_matrix.hpp"

namespace kernspect::exec {
namespace {

constexpr uint32_t kRowsOfWarp = 16;
constexpr uint32_t kRowsOfGroup = kWarpsInGroup * kRowsOfWarp;

struct GroupProduct {
  Arithmetic rule;
  ptx::MatrixShape shape;
  Type sum_type = Type::F32;
  Packing a;
  Packing b;
  bool is_a_in_registers = false;
  bool is_sparse = false;

  size_t operand_that_keeps_d() const { return is_sparse ? 5 : 3; }

  void read_a(const Op& op, Block& block, uint32_t first_warp, Product& product, BulkAccess& access) const {
    Workspace& room = workspace();
    const uint32_t stored = is_sparse ? shape.k / 2 : shape.k;
    for (uint32_t i = 0; i < kWarpsInGroup; ++i) {
      const uint32_t warp = first_warp + i;
      const uint32_t row = i * kRowsOfWarp;
      if (is_a_in_registers) {
        gather_words({block.registers, op.operand(1), warp}, a.words_for(stored), &room.packed[row],
                     kRowsOfGroup);
      } else {
        SharedMatrix(op, block, value_of(op, block, 1, warp * kWarpSize), warp * kWarpSize)
            .gather(a, {row, kRowsOfWarp, stored, 1U << warp}, room.packed.data(), row, kRowsOfGroup,
                    access.reads);
      }
      if (!is_sparse) continue;
      const auto selector = static_cast<uint32_t>(value_of(op, block, 4, 0));
      read_metadata(block.registers, op.operand(3)[0], warp, selector, a.bits, stored * a.bits / 8,
                    &room.metadata[row]);
    }
    unpack(a, room.packed.data(), kRowsOfGroup, stored, is_sparse ? room.sparse_a.data() : room.a.data());
    if (is_sparse) expand_sparse(a, room, product);
  }

  void run(const Op& op, Block& block, uint32_t first_warp) const {
    Workspace& room = workspace();
    const uint32_t lane = first_warp * kWarpSize;
    Product product{kRowsOfGroup,  shape.n, shape.k,       room.a.data(),
                    room.b.data(), shape.n, room.d.data(), kRowsOfGroup};
    BulkAccess access{&op, lane};
    read_a(op, block, first_warp, product, access);
    SharedMatrix(op, block, value_of(op, block, 2, lane), lane)
        .gather(b, {0, shape.n, shape.k, 0xfU << first_warp}, room.packed.data(), 0, shape.n, access.reads);
    unpack(b, room.packed.data(), shape.n, shape.k, room.b.data());

    const auto sums_of = [&](uint32_t i) { return WarpMatrix{block.registers, op.out, first_warp + i}; };
    if (value_of(op, block, operand_that_keeps_d(), lane) != 0) {
      for (uint32_t i = 0; i < kWarpsInGroup; ++i)
        read_sums(sums_of(i), sum_type, &room.d[size_t{i} * kRowsOfWarp], kRowsOfGroup);
    } else {
      std::fill_n(room.d.begin(), kRowsOfGroup * shape.n, 0);
    }
    multiply(rule, product);
    for (uint32_t i = 0; i < kWarpsInGroup; ++i)
      write_sums(sums_of(i), sum_type, &room.d[size_t{i} * kRowsOfWarp], kRowsOfGroup);
    // The work decides when the code around this is worth compiling.
    block.work += shape.n;
    if (block.observer) block.observer->access_in_bulk(access);
  }

  Mask pass(const Op& op, Block& block, const Mask& lanes) const {
    Mask passing;
    for (uint32_t first = 0; first < block.warps; first += kWarpsInGroup) {
      const auto in_group = [first](const Mask& mask) {
        const std::span<const uint32_t> warps = std::span(mask.warps).subspan(first, kWarpsInGroup);
        return std::transform_reduce(warps.begin(), warps.end(), 0, std::plus(), std::popcount<uint32_t>);
      };
      const int present = in_group(lanes);
      if (present == 0 || present < in_group(block.scheduler.alive())) continue;
      if (present != kWarpsInGroup * kWarpSize) {
        throw Fault{FindingKind::Sync, lanes.from(first * kWarpSize).first(),
                    fmt::format("'{}' needs all 128 threads of a warpgroup, but only {} are running",
                                op.source->text, present)};
      }
      run(op, block, first);
      std::fill_n(&passing.warps[first], kWarpsInGroup, kWholeWarp);
    }
    return passing;
  }
};

}  // namespace

// After the operand that keeps D come the signs of A and B, and then whether each that is in shared memory is
// transposed, as far as the types allow those.
void bind_warp_group(Binder& in) {
  const auto& types = in.instruction.types;
  GroupProduct product{.rule = choose_arithmetic(in.program.architecture, in.instruction,
                                                 {types[0], types[1], types[2], types[0]}),
                       .shape = in.instruction.shape,
                       .sum_type = types[0],
                       .a = {types[1], bits_of(types[1])},
                       .b = {types[2], bits_of(types[2])},
                       .is_a_in_registers = in.operand(1).is(OperandKind::Vector),
                       .is_sparse = in.take(Modifier::Sp)};
  size_t next = product.operand_that_keeps_d() + 1;
  const auto next_is = [&](int64_t value) {
    return next < in.operand_count() && in.operand(next++).value == value;
  };
  product.a.is_negated = next_is(-1);
  product.b.is_negated = next_is(-1);
  product.a.is_transposed = !product.is_a_in_registers && next_is(1);
  product.b.is_transposed = next_is(1);
  in.take_meeting();
  in.take(Modifier::Satfinite);
  if (in.take(Modifier::Popc)) in.take(Modifier::And);
  in.use_gate(
      [product](const Op& op, Block& block, const Mask& lanes) { return product.pass(op, block, lanes); });
}

}  // namespace kernspect::exec
