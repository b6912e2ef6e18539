#include "exec/check/race/async_copies.hpp"

#include "exec/check/race/races.hpp"

namespace kernspect::exec {

void AsyncCopies::issue(std::span<const Batch> batches) {
  lanes_.resize(size_t{block_.warps} * kWarpSize);
  issued_.clear();
  for (const Batch& batch : batches) {
    if (batch.area != Area::Shared) continue;
    batch.for_each([&](uint32_t lane, uint64_t address) {
      LaneCopies& own = lanes_[lane];
      Copy& copy = own.pending.emplace_back(
          Copy{.site = batch.site, .size = batch.size, .target = address, .group = own.committed});
      const Batch* source = source_of_copy(batches, batch, lane);
      if (source != nullptr && source->area == Area::Global && source->may_be_written) {
        copy.source = source->addresses[lane % kWarpSize];
        copy.source_size = source->size;
      }
      if (!state_.options.seed) return;
      std::copy_n(target_of(copy), copy.size, copy.old_bytes.begin());
      issued_.push_back(lane);
    });
  }
}

// Several lanes may have copied to one place, so all new bytes are taken before any old ones go back.
void AsyncCopies::hold_back() {
  for (const uint32_t lane : issued_) {
    Copy& copy = lanes_[lane].pending.back();
    std::copy_n(target_of(copy), copy.size, copy.new_bytes.begin());
  }
  for (const uint32_t lane : issued_) {
    const Copy& copy = lanes_[lane].pending.back();
    std::copy_n(copy.old_bytes.begin(), copy.size, target_of(copy));
  }
}

void AsyncCopies::commit(const Mask& lanes) {
  lanes_.resize(size_t{block_.warps} * kWarpSize);
  lanes.for_each([this](uint32_t lane) { ++lanes_[lane].committed; });
}

template <class IsDue>
bool AsyncCopies::complete(uint32_t lane, const IsDue& is_due) {
  std::vector<Copy>& pending = lanes_[lane].pending;
  for (const Copy& copy : pending) {
    if (!is_due(copy)) continue;
    if (state_.options.seed) std::copy_n(copy.new_bytes.begin(), copy.size, target_of(copy));
    if (races_ == nullptr) continue;
    races_->settle(copy.site + kPendingTarget, Area::Shared, lane, copy.target, copy.size);
    if (state_.options.race)
      races_->settle(copy.site + kPendingSource, Area::Global, lane, copy.source, copy.source_size);
  }
  return std::erase_if(pending, is_due) != 0;
}

void AsyncCopies::wait(const Mask& lanes, std::optional<uint64_t> groups) {
  if (lanes_.empty()) return;
  lanes.for_each([&](uint32_t lane) {
    const uint64_t committed = lanes_[lane].committed;
    complete(lane, [&](const Copy& copy) { return !groups || committed - copy.group > *groups; });
  });
}

void AsyncCopies::hand_to(uint32_t lane, uint64_t address, uint64_t phase) {
  if (lanes_.empty()) return;
  for (Copy& copy : lanes_[lane].pending) copy.barriers.emplace_back(address, phase);
}

Mask AsyncCopies::complete_for(uint64_t address, uint64_t phase) {
  const auto is_due = [&](const Copy& copy) {
    return std::ranges::any_of(
        copy.barriers, [&](const auto& handed) { return handed.first == address && handed.second < phase; });
  };
  Mask owners;
  for (uint32_t lane = 0; lane < lanes_.size(); ++lane) {
    if (complete(lane, is_due)) owners.warps[lane / kWarpSize] |= 1U << lane % kWarpSize;
  }
  return owners;
}

void AsyncCopies::finish_block() {
  wait(block_.all_lanes(), std::nullopt);
}

std::optional<uint8_t> AsyncCopies::byte_on_its_way(uint32_t lane, uint64_t address) const {
  if (!state_.options.seed || lanes_.empty()) return std::nullopt;
  for (const Copy& copy : lanes_[lane].pending) {
    if (address - copy.target < copy.size) return copy.new_bytes[address - copy.target];
  }
  return std::nullopt;
}

}  // namespace kernspect::exec
