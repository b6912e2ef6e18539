#include "exec/check/init/undefined_memory.hpp"

#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

// Calls `run(size)` with a constant for the usual sizes, which makes each lane's work one instruction.
template <class Run>
void with_known_size(uint32_t size, const Run& run) {
  switch (size) {
    case 1: return run(std::integral_constant<uint32_t, 1>());
    case 2: return run(std::integral_constant<uint32_t, 2>());
    case 4: return run(std::integral_constant<uint32_t, 4>());
    case 8: return run(std::integral_constant<uint32_t, 8>());
    case 16: return run(std::integral_constant<uint32_t, 16>());
    default: return run(size);
  }
}

constexpr auto kAllDefined = [] {
  std::array<uint8_t, 64> bytes = {};
  bytes.fill(UINT8_MAX);
  return bytes;
}();

UndefinedMemory::Place place_in_allocation(const Allocation& allocation, uint64_t address) {
  return {allocation.defined.get(), nullptr, address - allocation.start};
}

}  // namespace

Taint UndefinedMemory::Place::read(uint32_t size) const {
  uint64_t bits = UINT64_MAX;
  if (defined != nullptr) std::memcpy(&bits, defined + offset, size);
  if (bits == UINT64_MAX || causes == nullptr) return {~bits};
  Taint taint;
  for (uint32_t i = 0; i < size; ++i)
    taint.add(~bits & uint64_t{UINT8_MAX} << 8 * i, Cause(causes[(offset + i) / sizeof(uint32_t)]));
  return taint;
}

// Bytes share the cause of their word, so one that was computed leaves it alone if others are undefined too.
void UndefinedMemory::Place::write(uint32_t size, Taint taint) const {
  if (defined == nullptr) return;
  define(size);
  for (uint64_t at = offset; at < offset + size && causes != nullptr; ++at) {
    const uint64_t word = at / sizeof(uint32_t);
    const bool is_alone =
        std::memcmp(defined + word * sizeof(uint32_t), kAllDefined.data(), sizeof(uint32_t)) == 0;
    if (taint.bits != 0 && (is_alone || !taint.cause.is_computed())) causes[word] = taint.cause.bits();
  }
  const uint64_t bits = ~taint.bits;
  std::memcpy(defined + offset, &bits, size);
}

UndefinedMemory::UndefinedMemory(const Block& block, ClusterRecords& records, bool starts_undefined)
    : block_(block),
      records_(records),
      starts_undefined_(starts_undefined),
      local_stride_(block.program.local_stride()),
      shared_(block.memory.own_shared().size),
      local_(local_stride_ * block.warps * kWarpSize) {
  records.blocks[block.rank].undefined = this;
}

void UndefinedMemory::renew(const Shadowed& shadow, uint64_t offset, uint64_t size) const {
  std::memset(shadow.defined.get() + offset, starts_undefined_ ? 0 : UINT8_MAX, size);
  const uint64_t first_word = offset - offset % sizeof(uint32_t);
  std::memset(shadow.causes.get() + first_word, 0, align_up(offset + size, sizeof(uint32_t)) - first_word);
}

void UndefinedMemory::start_block() {
  renew(shared_, 0, block_.memory.own_shared().size);
  if (const uint64_t size = block_.program.kernel->frame_size; size != 0)
    block_.all_lanes().for_each([&](uint32_t lane) { renew_local(lane, 0, size); });
}

std::pair<UndefinedMemory::Place, uint64_t> UndefinedMemory::origin_of(const Batch& batch) const {
  switch (batch.area) {
    case Area::Shared: return {records_.blocks[batch.rank].undefined->shared_.at(0), 0};
    case Area::Local: return {local_place(batch.warp * kWarpSize, 0), local_stride_};
    case Area::Global: return {place_in_allocation(**batch.allocation, 0), 0};
    default: return {};
  }
}

UndefinedMemory::Place UndefinedMemory::place_of(const Batch& batch, uint32_t lane) const {
  const auto [origin, step] = origin_of(batch);
  return origin + (lane % kWarpSize * step + batch.addresses[lane % kWarpSize]);
}

UndefinedMemory::Place UndefinedMemory::generic_place(uint32_t lane, uint64_t address) const {
  if (window_around(address) == kLocalWindow) return local_place(lane, address - kLocalWindow);
  const uint64_t offset = address - kSharedWindow - start_of_rank(block_.rank);
  if (offset < block_.memory.own_shared().size) return shared_.at(offset);
  const std::vector<AllocationPtr> found = block_.launch.memory.find(address);
  return found.empty() ? Place{} : place_in_allocation(*found.front(), address);
}

uint32_t UndefinedMemory::find_undefined(const Batch& batch) const {
  const std::pair<Place, uint64_t> origin = origin_of(batch);
  const Place& first = origin.first;
  uint32_t lanes = 0;
  if (first.defined == nullptr) return lanes;
  if (batch.size == sizeof(uint32_t) && batch.lanes == kWholeWarp && origin.second == 0) {
    uint32_t all = UINT32_MAX;
    for (const uint64_t address : batch.addresses) {
      uint32_t word = 0;
      std::memcpy(&word, first.defined + (first.offset + address), sizeof word);
      all &= word;
    }
    if (all == UINT32_MAX) return lanes;
  }
  with_known_size(batch.size, [&](auto size) {
    for_each_bit(batch.lanes, [&](uint32_t bit) {
      const uint8_t* bytes = first.defined + (first.offset + bit * origin.second + batch.addresses[bit]);
      lanes |= (std::memcmp(bytes, kAllDefined.data(), size) != 0 ? 1U : 0U) << bit;
    });
  });
  return lanes;
}

void UndefinedMemory::define(const Batch& batch, uint32_t lanes) const {
  const std::pair<Place, uint64_t> origin = origin_of(batch);
  if (origin.first.defined == nullptr) return;
  with_known_size(batch.size, [&](auto size) {
    for_each_bit(lanes, [&](uint32_t bit) {
      (origin.first + (bit * origin.second + batch.addresses[bit])).define(size);
    });
  });
}

}  // namespace kernspect::exec
