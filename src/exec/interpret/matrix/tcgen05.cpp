// The instructions that allocate tensor memory and move data to and from it. Each is complete once it is
// issued.
#include "exec/interpret/matrix/tcgen05.hpp"

#include <cstring>

#include "exec/interpret/float_type.hpp"
#include "exec/interpret/matrix/shared_matrix.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kColumnStep = TensorMemory::kLanes;

void tell(Block& block, const BulkAccess& access) {
  if (block.observer) block.observer->access_in_bulk(access);
}

// Returns false if the warp has to wait for room.
bool try_allocate(const Op& op, Block& block, uint32_t lane) {
  const SharedPlace place = block.reach_shared(value_of(op, block, 0, lane), 4, 4, Access::Write, lane);
  const std::optional<uint32_t> column = block.tensor_memory.allocate(value_of(op, block, 1, lane), op, lane);
  if (!column) return false;
  std::memcpy(place.host, &*column, sizeof *column);
  tell(block, {.op = &op,
               .lane = lane,
               .writes = {{Range::Memory::Shared, place.owner, place.offset, sizeof *column}}});
  return true;
}

// The two blocks of a pair allocate together, so neither goes on before the other has.
Mask pass_allocation(const Op& op, Block& block, const Mask& lanes) {
  TensorMemory& memory = block.tensor_memory;
  Mask passing;
  for (uint32_t warp = 0; warp < block.warps; ++warp) {
    if (lanes.warps[warp] == 0 || lanes.warps[warp] != block.scheduler.alive().warps[warp]) continue;
    if (lanes.warps[warp] != kWholeWarp) throw lacks_lanes(op, warp, lanes.warps[warp]);
    const uint32_t lane = warp * kWarpSize;
    if ((memory.warps_awaiting_peer >> warp & 1) == 0 && !try_allocate(op, block, lane)) continue;
    memory.warps_awaiting_peer |= 1U << warp;
    if (op.source->has(Modifier::CtaGroup2)) {
      const Block& peer =
          (block.rank ^ 1) < block.cluster.size() ? block.cluster.block(block.rank ^ 1) : block.peer(lane);
      if (peer.tensor_memory.allocations_made < memory.allocations_made) continue;
    }
    memory.warps_awaiting_peer &= ~(1U << warp);
    passing.warps[warp] = kWholeWarp;
  }
  return passing;
}

// To the checker this is a write, since whoever allocates those columns next may make one.
void deallocate(const Op& op, Block& block, uint32_t warp) {
  const uint32_t lane = warp * kWarpSize;
  const TensorAddress start = TensorAddress::of(value_of(op, block, 0, lane));
  const auto columns = static_cast<uint32_t>(value_of(op, block, 1, lane));
  BulkAccess access{&op, lane};
  if (block.tensor_memory.allocations().contains(start.column) &&
      block.tensor_memory.allocations().at(start.column).columns == columns)
    reach_tensor(block, {0, start.column}, TensorMemory::kLanes, columns, lane, access.writes);
  block.tensor_memory.release(start, columns, lane);
  tell(block, access);
}

void commit(const Op& op, Block& block, uint32_t lane) {
  const uint64_t address = value_of(op, block, 0, lane);
  const auto signal = [&](uint64_t at) {
    const SharedPlace barrier = block.reach_shared(at, 8, 8, Access::Modify, lane);
    tell(block, {.op = &op, .lane = lane, .barrier = barrier});
    change_barrier(barrier, {.arrivals = 1}, lane);
  };
  if (!op.source->has(Modifier::MulticastCluster)) return signal(address);
  for_each_bit(static_cast<uint16_t>(value_of(op, block, 1, lane)),
               [&](uint32_t rank) { signal(in_rank(address, rank)); });
}

// `tcgen05.ld` and `tcgen05.st`.
struct CellTransfer {
  enum Shape : uint8_t { Shape32x32, Shape16x32x2, Shape16x64, Shape16x128, Shape16x256 };

  Shape shape = Shape32x32;
  bool stores = false;
  bool has_halves = false;   // A register has the low halves of two columns.
  uint32_t count = 0;        // of registers
  uint32_t second_half = 0;  // what the upper 16 threads add to their columns, in the shape that has two

  TensorAddress place_of(uint32_t thread, uint32_t index) const {
    switch (shape) {
      case Shape32x32: return {thread, index};
      case Shape16x32x2: return {thread % 16, index};
      case Shape16x64: return {thread / 4 + thread % 2 * 8, thread / 2 % 2 + 2 * index};
      case Shape16x128: return {thread / 4 + index % 2 * 8, thread % 4 + index / 2 * 4};
      default: return {thread / 4 + index / 2 % 2 * 8, thread % 4 * 2 + index % 2 + index / 4 * 8};
    }
  }

  // A GPU takes the quarter from the warp, and some kernels leave it out of the address.
  static TensorAddress start_for(uint32_t warp, uint64_t bits, uint32_t lanes) {
    TensorAddress start = TensorAddress::of(bits);
    const uint32_t first = warp % kWarpsInGroup * kWarpSize;
    if (start.lane < kWarpSize) start.lane += first;
    if (start.lane >= first && start.lane + lanes <= first + kWarpSize) return start;
    throw Fault{FindingKind::OutOfBounds, warp * kWarpSize,
                fmt::format("warp {} uses lanes {} to {} of tensor memory, but can reach only {} to {}", warp,
                            start.lane, start.lane + lanes - 1, first, first + kWarpSize - 1)};
  }

  void run(const Op& op, Block& block, uint32_t warp) const {
    const uint32_t first = warp * kWarpSize;
    const uint32_t lanes = shape == Shape32x32 ? 32 : 16;
    const uint32_t spread = has_halves ? 2 : 1;
    const uint32_t columns = count * spread * (shape >= Shape16x64 ? 2 : 1);
    const size_t address = stores ? 0 : (op.source->has(Modifier::Red) ? 2 : 1);
    const TensorAddress start = start_for(warp, value_of(op, block, address, first), lanes);
    BulkAccess access{&op, first};
    std::vector<Range>& ranges = stores ? access.writes : access.reads;
    std::array<uint32_t*, 2> bases;
    bases.fill(reach_tensor(block, start, lanes, columns, first, ranges));
    if (shape == Shape16x32x2)
      bases[1] = reach_tensor(block, {start.lane, start.column + second_half}, lanes, columns, first, ranges);

    const std::span<const Slot> slots =
        stores ? op.operand(op.source->operands.size() - 1) : std::span(op.out);
    for (uint32_t index = 0; index < count; ++index) {
      uint32_t* held = block.registers.row<uint32_t>(slots[index]) + first;
      if (shape == Shape32x32 && !has_halves) {
        uint32_t* cells = bases[0] + index * kColumnStep;
        std::copy_n(stores ? held : cells, kWarpSize, stores ? cells : held);
        continue;
      }
      for (uint32_t thread = 0; thread < kWarpSize; ++thread) {
        const TensorAddress place = place_of(thread, index);
        move(held[thread], bases[thread / 16] + size_t{place.column} * spread * kColumnStep + place.lane);
      }
    }
    tell(block, access);
  }

  void move(uint32_t& held, uint32_t* cell) const {
    if (!stores) {
      held = has_halves ? (cell[0] & 0xffff) | cell[kColumnStep] << 16 : cell[0];
      return;
    }
    cell[0] = has_halves ? held & 0xffff : held;
    if (has_halves) cell[kColumnStep] = held >> 16;
  }
};

using Fold = std::function<uint64_t(uint64_t, uint64_t)>;

Fold take_fold(Binder& in) {
  const bool is_max = in.require_one({Modifier::Min, Modifier::Max}) == 1;
  if (!is_float(in.instruction.type())) {
    return [is_max, type = IntegerType::of(in.instruction.type())](uint64_t a, uint64_t b) {
      return (type.value(a) < type.value(b)) == is_max ? b : a;
    };
  }
  return [is_max, drops_sign = in.take(Modifier::Abs), keeps_nan = in.take(Modifier::NaN)](uint64_t a,
                                                                                           uint64_t b) {
    const FloatType type;
    const uint64_t kept = drops_sign ? kF32.nan() : UINT32_MAX;
    const double left = type.decode(a & kept);
    const double right = type.decode(b & kept);
    return keeps_nan && std::isunordered(left, right) ? kF32.nan()
                                                      : type.encode(extreme(left, right, is_max));
  };
}

void bind_cell_transfer(Binder& in) {
  CellTransfer transfer;
  transfer.shape = static_cast<CellTransfer::Shape>(
      in.require_one({Modifier::Shape32x32b, Modifier::Shape16x32bx2, Modifier::Shape16x64b,
                      Modifier::Shape16x128b, Modifier::Shape16x256b}));
  transfer.stores = in.instruction.opcode == Opcode::Tcgen05St;
  transfer.has_halves = in.take_one({Modifier::Pack16b, Modifier::Unpack16b}).has_value();
  transfer.count =
      static_cast<uint32_t>(in.operand(transfer.stores ? in.operand_count() - 1 : 0).parts().size());
  if (transfer.shape == CellTransfer::Shape16x32x2)
    transfer.second_half =
        static_cast<uint16_t>(in.operand(transfer.stores ? 1 : in.operand_count() - 1).value);
  in.require_one({Modifier::X1, Modifier::X2, Modifier::X4, Modifier::X8, Modifier::X16, Modifier::X32,
                  Modifier::X64, Modifier::X128});
  use_for_warp(in, [transfer, fold = in.take(Modifier::Red) ? take_fold(in) : Fold()](
                       const Op& op, Block& block, uint32_t warp) {
    transfer.run(op, block, warp);
    for (uint32_t lane = warp * kWarpSize; fold && lane < (warp + 1) * kWarpSize; ++lane) {
      uint64_t result = block.registers.read(op.out[0], lane);
      for (uint32_t i = 1; i < transfer.count; ++i)
        result = fold(result, block.registers.read(op.out[i], lane));
      block.registers.write(op.out.back(), lane, result);
    }
  });
}

// `tcgen05.cp` fills all 128 lanes. With fewer rows, `rows_of_quarters` says which 32 each quarter gets.
void bind_copy_to_tensor(Binder& in) {
  if (in.take(Modifier::Shape4x256b))
    throw Unsupported{"the PTX ISA does not say which four lanes it writes"};
  const size_t shape = in.require_one(
      {Modifier::Shape128x256b, Modifier::Shape128x128b, Modifier::Shape64x128b, Modifier::Shape32x128b});
  std::array<uint32_t, 4> rows_of_quarters = {0, 32, 64, 96};
  if (in.take(Modifier::Warpx4)) rows_of_quarters = {0, 0, 0, 0};
  if (in.take(Modifier::Warpx20213)) rows_of_quarters = {0, 32, 0, 32};
  if (in.take(Modifier::Warpx20123)) rows_of_quarters = {0, 0, 32, 32};
  const uint32_t words = shape == 0 ? 8 : 4;
  const Type packed = in.instruction.types[1];
  in.use_each_lane([=](const Op& op, Block& block, uint32_t lane) {
    BulkAccess access{&op, lane};
    for (Block* owner : blocks_of(op, block, lane)) {
      SharedMatrix source(op, *owner, value_of(op, block, 1, lane), lane);
      if (packed != Type::None) source.expect_padded(packed == Type::B4x16P64 ? 4 : 6);
      uint32_t* cells = reach_tensor(*owner, TensorAddress::of(value_of(op, block, 0, lane)),
                                     TensorMemory::kLanes, words, lane, access.writes);
      for (uint32_t quarter = 0; quarter < 4; ++quarter)
        source.gather({Type::B32, 32}, {rows_of_quarters[quarter], 32, words}, cells, 32 * quarter,
                      kColumnStep, access.reads);
    }
    tell(block, access);
  });
}

// Each of 31 lanes takes the 8 columns of the lane after it.
void shift_down(const Op& op, Block& block, uint32_t lane) {
  constexpr uint32_t kColumns = 8;
  const TensorAddress start = TensorAddress::of(value_of(op, block, 0, lane));
  if (start.lane % kWarpSize != 0)
    throw Fault{FindingKind::Misaligned, lane,
                fmt::format("a shift starts at lane {}, which is no multiple of 32", start.lane)};
  BulkAccess access{&op, lane};
  for (const Block* owner : blocks_of(op, block, lane)) {
    uint32_t* cells = reach_tensor(*owner, start, kWarpSize, kColumns, lane, access.writes);
    for (size_t column = 0; column < kColumns; ++column)
      std::shift_left(cells + column * kColumnStep, cells + column * kColumnStep + kWarpSize, 1);
  }
  tell(block, access);
}

}  // namespace

uint32_t* reach_tensor(const Block& owner, TensorAddress start, uint32_t lanes, uint32_t columns,
                       uint32_t thread, std::vector<Range>& ranges) {
  uint32_t* cells = owner.tensor_memory.reach(start, lanes, columns, thread);
  for (uint32_t lane = start.lane; owner.observer && lane < start.lane + lanes; lane += 16)
    ranges.push_back(
        {Range::Memory::Tensor, &owner, tensor_byte(lane, start.column), columns * sizeof(uint32_t)});
  return cells;
}

std::vector<Block*> blocks_of(const Op& op, Block& block, uint32_t lane) {
  if (!op.source->has(Modifier::CtaGroup2)) return {&block};
  Block& peer = block.peer(lane);
  return block.rank % 2 == 0 ? std::vector{&block, &peer} : std::vector{&peer, &block};
}

void bind_tensor_memory(Binder& in) {
  in.take_one({Modifier::CtaGroup1, Modifier::CtaGroup2});
  switch (in.instruction.opcode) {
    case Opcode::Tcgen05Alloc: in.take_meeting(); return in.use_gate(pass_allocation);
    case Opcode::Tcgen05Dealloc: return use_for_warp(in, deallocate);
    case Opcode::Tcgen05Relinquish:
      return use_for_warp(in, [](const Op&, Block& block, uint32_t) { block.tensor_memory.relinquish(); });
    case Opcode::Tcgen05Commit:
      in.take(Modifier::MbarrierArriveOne);
      in.take(Modifier::MulticastCluster);
      return in.use_each_lane(commit);
    case Opcode::Tcgen05Cp: return bind_copy_to_tensor(in);
    case Opcode::Tcgen05Shift: in.take(Modifier::Down); return in.use_each_lane(shift_down);
    case Opcode::Tcgen05Mma: return bind_tensor_product(in);
    default: return bind_cell_transfer(in);
  }
}

}  // namespace kernspect::exec
