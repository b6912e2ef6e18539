#include "exec/state/found_memory.hpp"

#include <algorithm>

namespace kernspect::exec {

FoundMemory::~FoundMemory() {
  for (const HostRange& loan : loans_)
    memory_.end_loan(reinterpret_cast<uintptr_t>(loan.start), loan.size, false);
}

bool FoundMemory::ask_for(uint64_t address, std::span<const AllocationPtr> own) {
  if (!control_.find_memory || (address >= kDeviceStart && address < kDeviceEnd)) return false;
  const std::lock_guard lock(mutex_);
  const std::optional<HostRange> found = control_.find_memory(address);
  if (!found) return false;
  const auto start = reinterpret_cast<uintptr_t>(found->start);
  const auto overlaps = [&](const AllocationPtr& other) {
    return other->start < start + found->size && start <= other->start + other->size;
  };
  if (address - start >= found->size || std::ranges::any_of(own, overlaps)) return false;
  memory_.borrow(found->start, found->size, false);
  loans_.push_back(*found);
  return true;
}

}  // namespace kernspect::exec
