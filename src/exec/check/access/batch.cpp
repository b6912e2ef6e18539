#include "exec/check/access/batch.hpp"
#include "exec/interpret/matrix/tile.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

void read_addresses(const Block& block, const Address& address, Batch& batch) {
  const size_t first = size_t{batch.warp} * kWarpSize;
  const auto offset = static_cast<uint64_t>(address.offset);
  const uint64_t kept = has_short_addresses(address.space) ? UINT32_MAX : UINT64_MAX;
  const auto fill = [&](const auto* row) {
    for (uint32_t bit = 0; bit < kWarpSize; ++bit) batch.addresses[bit] = (row[first + bit] + offset) & kept;
  };
  if (address.base.width == Width::Long) {
    fill(block.registers.row<uint64_t>(address.base));
  } else {
    fill(block.registers.row<uint32_t>(address.base));
  }
}

std::span<const Slot> moved_values(const Op& op, const AccessSite& site) {
  if (site.access == Access::Read) return op.out;
  if (moves_matrix(op)) return std::span(op.in).subspan(1, op.source->operands[1].parts().size());
  return std::span(op.in).subspan(1, op.in.size() - (site.access == Access::Modify ? 2 : 1));
}

// Returns the allocations that the launch's stores may reach, or nothing if some store may go anywhere.
std::optional<std::vector<AllocationPtr>> find_written(const Launch& launch, const Sites& sites) {
  std::vector<AllocationPtr> written;
  for (const AccessSite& site : sites.all()) {
    const Op& op = *site.op;
    if (!site.writes() || has_short_addresses(op.space) || op.space == Space::Param || !op.arrays.empty())
      continue;
    if (site.is_bulk && op.source->spaces[0] != Space::Global &&
        op.source->opcode != Opcode::TensormapReplace)
      continue;
    const Reach reach = launch.pointers.reach_of(op.origin);
    if (reach.allocations.empty()) return std::nullopt;
    for (const AllocationPtr& allocation : reach.allocations) {
      if (std::ranges::count(written, allocation) == 0) written.push_back(allocation);
    }
  }
  return written;
}

MatrixRole role_of_transfer(Opcode opcode) {
  if (opcode == Opcode::WmmaLoadA) return MatrixRole::A;
  return opcode == Opcode::WmmaLoadB ? MatrixRole::B : MatrixRole::Accumulator;
}

}  // namespace

uint32_t Batch::lanes_within(uint64_t start, uint64_t length) const {
  if (length < size) return 0;
  const uint64_t last = length - size;
  // Mostly all are inside, which this finds with vector instructions.
  uint64_t signs = 0;
  for (const uint64_t address : addresses) signs |= (address - start) | (last - (address - start));
  if (signs >> 63 == 0) return kWholeWarp;
  uint32_t inside = 0;
  for_each_bit(lanes, [&](uint32_t bit) { inside |= (addresses[bit] - start <= last ? 1U : 0U) << bit; });
  return inside;
}

uint8_t* bytes_at(const Block& block, const Batch& batch, uint32_t lane) {
  const uint64_t address = batch.addresses[lane % kWarpSize];
  if (batch.area == Area::Global) return (*batch.allocation)->host + (address - (*batch.allocation)->start);
  assert(batch.area == Area::Local || batch.area == Area::Shared);
  return (batch.area == Area::Local ? block.memory.local(lane)
                                    : block.cluster.block(batch.rank).memory.own_shared().host) +
         address;
}

// The batches of a warp's sources come straight after those of its targets.
const Batch* source_of_copy(std::span<const Batch> batches, const Batch& target, uint32_t lane) {
  for (const Batch& batch : batches.subspan(static_cast<size_t>(&target - batches.data()))) {
    if (batch.warp != target.warp) break;
    if (batch.site != target.site && (batch.lanes >> lane % kWarpSize & 1) != 0) return &batch;
  }
  return nullptr;
}

uint8_t byte_to_store(const Block& block, std::span<const Batch> batches, const Batch& batch, uint32_t lane,
                      uint32_t offset) {
  if (batch.values.empty()) {
    const Batch* source = source_of_copy(batches, batch, lane);
    return source != nullptr && offset < source->size ? bytes_at(block, *source, lane)[offset] : 0;
  }
  const uint32_t position = batch.skipped + offset;
  return static_cast<uint8_t>(block.registers.read(batch.values[position / batch.part_size], lane) >>
                              position % batch.part_size * 8);
}

BatchFinder::BatchFinder(const Launch& launch, const Sites& sites)
    : launch_(launch),
      sites_(sites),
      written_(find_written(launch, sites)),
      last_targets_(sites.all().size()) {}

std::span<const Batch> BatchFinder::find(const Block& block, const Op& op, const Mask& lanes) {
  // What has been freed is let go of whenever the map has doubled.
  if (targets_.size() > next_sweep_) {
    std::erase_if(targets_, [](const auto& entry) { return !entry.second.allocation->is_live; });
    std::ranges::fill(last_targets_, nullptr);
    next_sweep_ = 2 * targets_.size() + 64;
  }
  count_ = 0;
  const Opcode opcode = op.source->opcode;
  Batch wanted;
  for (uint32_t warp = 0; warp < block.warps; ++warp) {
    if (lanes.warps[warp] == 0) continue;
    wanted.site = sites_.first_of(op);
    wanted.warp = warp;
    wanted.lanes = lanes.warps[warp];
    wanted.used = UINT32_MAX;
    wanted.skipped = 0;
    read_addresses(block, op.address(), wanted);
    if (op.from) {
      find_copy(block, wanted, op);
    } else if (!op.collective) {
      find_plain(block, wanted, op);
    } else if (opcode == Opcode::Ldmatrix || opcode == Opcode::Stmatrix) {
      find_tiles(block, wanted, op);
    } else {
      find_fragment(block, wanted, op);
    }
  }
  return std::span(batches_).first(count_);
}

Batch BatchFinder::find(const Block& block, uint32_t site, uint32_t lane, const Range& range) {
  Batch batch;
  batch.site = site;
  batch.warp = lane / kWarpSize;
  batch.lanes = 1U << lane % kWarpSize;
  batch.area = range.memory == Range::Memory::Shared ? Area::Shared : Area::Tensor;
  batch.rank = range.owner != nullptr ? range.owner->rank : block.rank;
  batch.size = static_cast<uint32_t>(range.size);
  batch.addresses[lane % kWarpSize] = range.address;
  if (range.memory != Range::Memory::Global) return batch;
  batch.area = Area::Global;
  if (const Target* target = range.size != 0 ? target_at(site, range.address) : nullptr) {
    batch.allocation = &target->allocation;
    batch.may_be_written = target->may_be_written;
  } else {
    batch.lanes = 0;
  }
  return batch;
}

void BatchFinder::find_plain(const Block& block, Batch& wanted, const Op& op) {
  const AccessSite& site = sites_[wanted.site];
  const bool is_barrier = op.source->info().family == Family::Mbarrier;
  wanted.values = is_barrier ? std::span<const Slot>() : moved_values(op, site);
  wanted.part_size = std::min<uint32_t>(site.element_size, sizeof(uint64_t));
  wanted.size = wanted.part_size * std::max<uint32_t>(wanted.values.size(), 1);
  if (const auto used = static_cast<uint32_t>(op.source->used_bytes & low_bits(wanted.size)); used != 0) {
    wanted.skipped = std::countr_zero(used);
    wanted.used = used >> wanted.skipped;
    wanted.size = std::bit_width(wanted.used);
    for (uint64_t& address : wanted.addresses) address += wanted.skipped;
  }
  split(block, wanted, op.space);
}

// Lanes may read different numbers of bytes.
void BatchFinder::find_copy(const Block& block, Batch& wanted, const Op& op) {
  const auto size = static_cast<uint32_t>(op.source->operands[2].constant().bits);
  const auto size_of_source = [&](uint32_t bit) {
    const uint64_t limit = block.registers.read(op.in[1], wanted.warp * kWarpSize + bit);
    if (op.in[1].width == Width::Predicate) return limit != 0 ? 0 : size;
    return static_cast<uint32_t>(std::min<uint64_t>(limit, size));
  };
  wanted.values = {};
  wanted.part_size = wanted.size = size;
  split(block, wanted, op.space);
  const Address from = op.from.value_or(Address{});
  wanted.site += kPendingSource;
  read_addresses(block, from, wanted);
  for (uint32_t left = wanted.lanes; left != 0; left &= ~wanted.lanes) {
    wanted.size = size_of_source(std::countr_zero(left));
    wanted.lanes = 0;
    for_each_bit(
        left, [&](uint32_t bit) { wanted.lanes |= (size_of_source(bit) == wanted.size ? 1U : 0U) << bit; });
    if (wanted.size != 0) split(block, wanted, from.space);
  }
}

// Lane 8t + r gives the address of row r of tile t, and each lane holds two elements of every tile.
void BatchFinder::find_tiles(const Block& block, Batch& wanted, const Op& op) {
  const std::array<uint64_t, kWarpSize> rows = wanted.addresses;
  const std::span<const Slot> slots = moved_values(op, sites_[wanted.site]);
  const bool transposes = op.source->has(Modifier::Trans);
  wanted.part_size = sizeof(uint32_t);
  const bool has_bytes = op.source->type() != Type::B16;
  wanted.size = has_bytes ? 1 : (transposes ? 2 : 4);
  for (uint32_t tile = 0; tile < slots.size(); ++tile) {
    wanted.values = slots.subspan(tile, 1);
    for (wanted.skipped = 0; wanted.skipped < sizeof(uint32_t); wanted.skipped += wanted.size) {
      for (uint32_t bit = 0; bit < kWarpSize; ++bit) {
        if (has_bytes) {
          const auto [row, offset] = place_of_tile_byte(op.source->shape, tile, 4 * bit + wanted.skipped);
          wanted.addresses[bit] = rows[row] + offset;
          continue;
        }
        const uint32_t row = transposes ? bit % 4 * 2 + wanted.skipped / 2 : bit / 4;
        wanted.addresses[bit] = rows[8 * tile + row] + (transposes ? bit / 4 * 2 : bit % 4 * 4);
      }
      split(block, wanted, op.space);
    }
  }
}

void BatchFinder::find_fragment(const Block& block, Batch& wanted, const Op& op) {
  const Instruction& instruction = *op.source;
  const std::span<const Slot> slots = moved_values(op, sites_[wanted.site]);
  auto known = fragments_.find(&op);
  if (known == fragments_.end()) {
    known = fragments_
                .emplace(&op, Fragment(instruction, role_of_transfer(instruction.opcode), instruction.type(),
                                       slots))
                .first;
  }
  const Fragment& fragment = known->second;
  const bool is_row_major = instruction.has(Modifier::Row);
  const uint64_t dense_step = is_row_major ? fragment.columns() : fragment.rows();
  const uint64_t step = instruction.operands.size() > 2
                            ? block.registers.read(op.in.back(), wanted.warp * kWarpSize)
                            : dense_step;
  const uint64_t base = wanted.addresses[0];
  const size_t count = fragment.elements().size() / kWarpSize;
  wanted.part_size = std::max<uint32_t>(fragment.bits() / 8, sizeof(uint32_t));
  wanted.size = std::max(fragment.bits() / 8, 1U);
  for (size_t index = 0; index < count; ++index) {
    const Fragment::Element& first = fragment.elements()[index];
    if (first.shift % 8 != 0) continue;
    wanted.values = std::span(fragment.slots()).subspan(first.slot, 1);
    wanted.skipped = first.shift / 8;
    for (uint32_t bit = 0; bit < kWarpSize; ++bit) {
      const Fragment::Element& element = fragment.elements()[bit * count + index];
      const uint64_t position =
          is_row_major ? element.row * step + element.column : element.column * step + element.row;
      wanted.addresses[bit] = base + position * fragment.bits() / 8;
    }
    split(block, wanted, op.space);
  }
}

Batch& BatchFinder::add(const Batch& wanted) {
  if (count_ == batches_.size()) batches_.emplace_back();
  return batches_[count_++] = wanted;
}

// Splits `wanted` into a batch for each piece of memory. Each turn takes the lowest lane that is left, and
// all others that go to the same memory.
void BatchFinder::split(const Block& block, const Batch& wanted, Space space) {
  for (uint32_t left = wanted.lanes; left != 0;) {
    const auto first = static_cast<uint32_t>(std::countr_zero(left));
    Batch& batch = add(wanted);
    const Window window = locate(block, batch, space, wanted.warp * kWarpSize + first);
    const uint32_t inside = batch.lanes_within(window.start, window.size);
    batch.lanes = left & inside;
    left &= ~(inside | 1U << first);
    if (batch.lanes == 0) --count_;
    uint64_t base = batch.area == Area::Global ? 0 : window.start;
    if (batch.area == Area::Reserved) base -= kReservedSharedStart;
    if (base == 0) continue;
    for (uint64_t& address : batch.addresses) address -= base;
  }
}

// Sets the batch's area from one lane's address, and returns the addresses of that piece of memory.
Window BatchFinder::locate(const Block& block, Batch& batch, Space space, uint32_t lane) {
  const uint64_t address = batch.addresses[lane % kWarpSize];
  const uint64_t start = has_short_addresses(space) ? 0 : window_around(address);
  const bool is_generic = space == Space::Generic;
  batch.area = Area::Local;
  batch.rank = block.rank;
  if (space == Space::Local || (is_generic && start == kLocalWindow) || (space == Space::Param && start == 0))
    return {start, block.program.local_size};
  if (space == Space::Shared || space == Space::ClusterShared || (is_generic && start == kSharedWindow)) {
    const uint32_t rank = space == Space::Shared ? block.rank : rank_in(address);
    const uint64_t own = space == Space::Shared ? 0 : start + start_of_rank(rank);
    const Window reserved{own + kReservedSharedStart, kReservedSharedBytes};
    batch.area = reserved.holds(address, 1) ? Area::Reserved : Area::Shared;
    if (rank >= block.cluster.size()) return {};
    batch.rank = rank;
    return batch.area == Area::Reserved ? reserved : Window{own, block.memory.own_shared().size};
  }
  batch.area = Area::Global;
  const Target* target =
      space == Space::Param || start == kParameterWindow ? nullptr : target_at(batch.site, address);
  if (target == nullptr) return {};
  batch.allocation = &target->allocation;
  batch.may_be_written = target->may_be_written;
  return {target->allocation->start, target->allocation->size};
}

const BatchFinder::Target* BatchFinder::target_at(uint32_t site, uint64_t address) {
  const auto serves = [address](const Target& target) {
    return target.allocation->holds(address, 1) && target.allocation->is_live;
  };
  const Target*& last = last_targets_[site];
  if (last != nullptr && serves(*last)) return last;
  if (const auto after = targets_.upper_bound(address);
      after != targets_.begin() && serves(std::prev(after)->second))
    return last = &std::prev(after)->second;
  // Of borrowed buffers that overlap, the one that reaches furthest serves best.
  AllocationPtr found;
  for (const AllocationPtr& each : launch_.memory.find(address)) {
    if (each->holds(address, 1) && (!found || each->start + each->size > found->start + found->size))
      found = each;
  }
  if (!found) {
    // The access itself, which comes after this, would ask too.
    const Op& op = *sites_[site].op;
    const Reach reach = launch_.pointers.reach_of(op.from ? op.from->origin : op.origin);
    return reach.allocations.empty() && launch_.found.ask_for(address) ? target_at(site, address) : nullptr;
  }
  const auto overlaps = [&found](const AllocationPtr& other) {
    return other->start < found->start + found->size && found->start < other->start + other->size;
  };
  return last = &(targets_[found->start] = {found, !written_ || std::ranges::any_of(*written_, overlaps)});
}

}  // namespace kernspect::exec
