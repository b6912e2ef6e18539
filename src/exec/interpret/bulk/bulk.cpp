// Bulk copies of plain bytes, and the other writes that signal an mbarrier.
#include "exec/interpret/bulk/bulk.hpp"

#include <cstring>

#include "exec/interpret/atomic.hpp"

namespace kernspect::exec {
namespace {

constexpr uint64_t kBulkAlignment = 16;

struct BulkCopy {
  Update update;  // empty for a plain copy
  uint32_t element_size = 0;
  bool has_byte_mask = false;

  void run(const Op& op, Block& block, uint32_t lane) const {
    const auto size = static_cast<uint32_t>(value_of(op, block, 2, lane));
    if (size % kBulkAlignment != 0)
      throw Fault{FindingKind::Misaligned, lane,
                  fmt::format("a bulk copy of {} bytes, which is no multiple of 16", size)};
    if (size == 0) return;
    const uint64_t from = value_of(op, block, 1, lane);
    const uint8_t* source = nullptr;
    Range read = global_range(from, size);
    if (op.source->spaces[1] == Space::Global) {
      source =
          block.memory.resolve({Space::Global, Access::Read, op.origin}, from, size, kBulkAlignment, lane);
    } else {
      const SharedPlace place = block.reach_shared(from, size, kBulkAlignment, Access::Read, lane);
      source = place.host;
      read = range_at(place, size);
    }
    if (op.source->spaces[0] == Space::Global) return store(op, block, lane, source, read);
    for (const Destination& to : destinations_of(op, block, lane, 3, 4)) {
      const SharedPlace target = block.reach_shared(to.address, size, kBulkAlignment, Access::Write, lane);
      write({target.host, size}, source, true);
      BulkAccess access{&op, lane, {read}, {range_at(target, size)}, !update};
      complete(block, access, *target.owner, to.barrier, size);
    }
  }

  void write(std::span<uint8_t> target, const uint8_t* source, bool is_shared) const {
    if (update) return update_range(update, element_size, target, source, is_shared);
    std::memmove(target.data(), source, target.size());
  }

  // A mask says which bytes of every 16 are written.
  void store(const Op& op, Block& block, uint32_t lane, const uint8_t* source, const Range& read) const {
    const uint64_t to = value_of(op, block, 0, lane);
    const Site site{Space::Global, update ? Access::Modify : Access::Write, op.origin};
    uint8_t* target = block.memory.resolve(site, to, read.size, kBulkAlignment, lane);
    BulkAccess access{.op = &op, .lane = lane, .is_copy = !update};
    const uint64_t mask =
        has_byte_mask ? value_of(op, block, op.source->operands.size() - 1, lane) : UINT16_MAX;
    const uint64_t piece = has_byte_mask ? 1 : read.size;
    for (uint64_t at = 0; at < read.size; at += piece) {
      if ((mask >> at % kBulkAlignment & 1) == 0) continue;
      write({target + at, piece}, source + at, false);
      access.reads.push_back({read.memory, read.owner, read.address + at, piece});
      access.writes.push_back(global_range(to + at, piece));
    }
    if (block.observer) block.observer->access_in_bulk(access);
  }
};

void bind_bulk_copy(Binder& in) {
  BulkCopy copy{.element_size = bytes_of(in.instruction.type()), .has_byte_mask = in.take(Modifier::CpMask)};
  if (in.instruction.opcode == Opcode::CpReduce) copy.update = take_update(in, in.instruction.type());
  use_for_copies(in, [copy](const Op& op, Block& block, uint32_t lane) { copy.run(op, block, lane); });
}

// `st.async` and `red.async` to shared memory. Their forms for global memory are decoded as `st` and `red`.
void bind_async_store(Binder& in) {
  const Update update =
      in.instruction.opcode == Opcode::RedAsync ? take_update(in, in.instruction.type()) : Update();
  in.take(ptx::ModifierGroup::Order);
  in.use_each_lane(
      [update, each = bytes_of(in.instruction.type())](const Op& op, Block& block, uint32_t lane) {
        const size_t size = each * op.operand(1).size();
        const SharedPlace target =
            block.reach_shared(value_of(op, block, 0, lane), size, size, Access::Write, lane);
        for (size_t i = 0; i < op.operand(1).size(); ++i) {
          const auto bytes = std::bit_cast<std::array<uint8_t, 8>>(value_of(op, block, 1, lane, i));
          if (update) {
            update_range(update, each, {target.host, each}, bytes.data(), true);
          } else {
            std::memcpy(target.host + i * each, bytes.data(), each);
          }
        }
        BulkAccess access{.op = &op, .lane = lane, .writes = {range_at(target, size)}};
        complete(block, access, *target.owner, value_of(op, block, 2, lane), size);
      });
}

void store_zeros(const Op& op, Block& block, uint32_t lane) {
  constexpr uint64_t kUnit = 8;
  const uint64_t size = value_of(op, block, 1, lane);
  if (size % kUnit != 0)
    throw Fault{FindingKind::Misaligned, lane,
                fmt::format("a bulk store of {} bytes, which is no multiple of 8", size)};
  if (size == 0) return;
  const SharedPlace target =
      block.reach_shared(value_of(op, block, 0, lane), size, kUnit, Access::Write, lane);
  std::memset(target.host, 0, size);
  if (block.observer)
    block.observer->access_in_bulk({.op = &op, .lane = lane, .writes = {range_at(target, size)}});
}

// Tries to take a cluster that has not started off the grid. The ISA lets such a request fail at any time. It
// does during an audit, which holds the list of blocks locked.
void try_cancel(const Op& op, Block& block, uint32_t lane) {
  const std::optional<Dim3> first = block.is_audited() ? std::nullopt : block.launch.cancel_cluster();
  const std::array<uint32_t, 4> answer =
      first ? std::array{first->x, first->y, first->z, 1U} : std::array<uint32_t, 4>{};
  for (uint32_t rank = 0; rank < block.cluster.size(); ++rank) {
    if (rank != block.rank && !op.source->has(Modifier::MulticastClusterAll)) continue;
    const SharedPlace target = block.reach_shared(in_rank(value_of(op, block, 0, lane), rank), sizeof answer,
                                                  sizeof answer, Access::Write, lane);
    std::memcpy(target.host, answer.data(), sizeof answer);
    BulkAccess access{.op = &op, .lane = lane, .writes = {range_at(target, sizeof answer)}};
    complete(block, access, *target.owner, in_rank(value_of(op, block, 1, lane), rank), sizeof answer);
  }
}

}  // namespace

// With .cta_group::2, each pair of blocks has its signal in the block that is even or odd as the given one
// is.
std::vector<Destination> destinations_of(const Op& op, const Block& block, uint32_t lane, size_t barrier,
                                         size_t mask) {
  const Destination given{value_of(op, block, 0, lane), value_of(op, block, barrier, lane)};
  if (!op.source->has(Modifier::MulticastCluster)) return {given};
  std::vector<Destination> all;
  for_each_bit(static_cast<uint16_t>(value_of(op, block, mask, lane)), [&](uint32_t rank) {
    const uint32_t signalled =
        op.source->has(Modifier::CtaGroup2) ? (rank & ~1U) | (rank_in(given.barrier) & 1) : rank;
    all.push_back({in_rank(given.address, rank), in_rank(given.barrier, signalled)});
  });
  return all;
}

void complete(Block& block, BulkAccess& access, const Block& target, uint64_t barrier, uint64_t bytes) {
  const SharedPlace place =
      block.reach_shared(barrier, sizeof(uint64_t), sizeof(uint64_t), Access::Modify, access.lane);
  if ((place.owner->rank ^ target.rank) > (access.op->source->has(Modifier::CtaGroup2) ? 1 : 0)) {
    throw Fault{FindingKind::Sync, access.lane,
                fmt::format("this writes to the cluster's block {}, but its mbarrier is in block {}",
                            target.rank, place.owner->rank)};
  }
  access.barrier = place;
  if (block.observer) block.observer->access_in_bulk(access);
  change_barrier(place, {.bytes = -static_cast<int64_t>(bytes)}, access.lane);
}

// CUTLASS has a whole warp issue each store. Those copies are all alike, so one stands for them.
void use_for_copies(Binder& in, std::function<void(const Op&, Block&, uint32_t)> run) {
  const Opcode opcode = in.instruction.opcode;
  const bool stores = in.instruction.spaces[0] == Space::Global &&
                      (opcode == Opcode::CpBulk || opcode == Opcode::CpBulkTensor);
  in.action.run = [stores, run = std::move(run)](const Op& op, Block& block) {
    std::optional<uint32_t> last;
    block.for_each_active([&](uint32_t lane) {
      const auto is_same = [&](Slot slot) {
        return block.registers.read(slot, lane) == block.registers.read(slot, last.value_or(0));
      };
      if (stores && last && std::ranges::all_of(op.in, is_same)) return;
      run(op, block, lane);
      last = lane;
    });
  };
}

void bind_bulk(Binder& in) {
  in.take_one({Modifier::MbarrierCompleteTxBytes, Modifier::BulkGroup});
  in.take_one({Modifier::MulticastCluster, Modifier::MulticastClusterAll});
  switch (in.instruction.opcode) {
    case Opcode::CpBulk:
    case Opcode::CpReduce: return bind_bulk_copy(in);
    case Opcode::CpBulkTensor:
    case Opcode::CpReduceTensor: return bind_tensor_copy(in);
    case Opcode::StAsync:
    case Opcode::RedAsync: return bind_async_store(in);
    case Opcode::StBulk: return in.use_each_lane(store_zeros);
    case Opcode::ClusterTryCancel: in.take(Modifier::Async); return in.use_each_lane(try_cancel);
    default: return bind_tensor_map(in);
  }
}

}  // namespace kernspect::exec
