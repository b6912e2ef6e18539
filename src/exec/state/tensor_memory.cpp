#include "exec/state/tensor_memory.hpp"

#include <cstring>

#include "base/text.hpp"
#include "exec/state/launch.hpp"

namespace kernspect::exec {

void TensorMemory::start_block() {
  may_allocate_ = true;
  allocations_made = 0;
}

std::optional<uint32_t> TensorMemory::allocate(uint64_t columns, const Op& op, uint32_t thread) {
  constexpr uint32_t kFewest = 32;
  if (columns < kFewest || columns > kColumns || !std::has_single_bit(columns)) {
    throw Fault{
        FindingKind::BadAccess, thread,
        fmt::format("tensor memory comes in powers of two from 32 to 512 columns, and not in {}", columns)};
  }
  if (!may_allocate_)
    throw Fault{FindingKind::Sync, thread,
                "tensor memory is allocated after the block has relinquished its permit"};
  uint32_t first = 0;
  for (const auto& [start, taken] : allocations_) {
    if (first + columns > start) first = start + taken.columns;
  }
  if (first + columns > kColumns) return std::nullopt;
  constexpr size_t kColumnBytes = kLanes * sizeof(uint32_t);
  if (!cells_) cells_ = allocate_zeroed(kColumns * kColumnBytes);
  // Zeros keep results from depending on which block ran here before.
  std::memset(cells_.get() + first * kColumnBytes, 0, columns * kColumnBytes);
  allocations_[first] = {static_cast<uint32_t>(columns), &op, thread};
  ++allocations_made;
  return first;
}

void TensorMemory::release(TensorAddress start, uint64_t columns, uint32_t thread) {
  const auto found = allocations_.find(start.column);
  if (found == allocations_.end() || found->second.columns != columns) {
    throw Fault{FindingKind::BadAccess, thread,
                fmt::format("{} columns of tensor memory are freed from column {} on, but {}", columns,
                            start.column, describe_allocations())};
  }
  allocations_.erase(found);
}

uint32_t* TensorMemory::reach(TensorAddress start, uint32_t lanes, uint32_t columns, uint32_t thread) const {
  if (start.lane + lanes > kLanes) {
    throw Fault{FindingKind::OutOfBounds, thread,
                fmt::format("lanes {} to {} of tensor memory are used, but it has only {}", start.lane,
                            start.lane + lanes - 1, kLanes)};
  }
  uint32_t covered = start.column;
  for (const auto& [first, taken] : allocations_) {
    if (covered - first < taken.columns) covered = first + taken.columns;
  }
  if (covered < start.column + columns) {
    throw Fault{FindingKind::OutOfBounds, thread,
                fmt::format("columns {} to {} of tensor memory are used, but {}", start.column,
                            start.column + columns - 1, describe_allocations())};
  }
  return reinterpret_cast<uint32_t*>(cells_.get()) + size_t{start.column} * kLanes + start.lane;
}

std::string TensorMemory::describe_allocations() const {
  if (allocations_.empty()) return "none are allocated";
  std::vector<std::string> parts;
  for (const auto& [first, taken] : allocations_)
    parts.push_back(fmt::format("{} to {}", first, first + taken.columns - 1));
  return fmt::format("only {} are allocated", join(parts, " and "));
}

}  // namespace kernspect::exec
