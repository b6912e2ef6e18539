#include "dropin/core/memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect::dropin {
namespace {

using exec::AllocationPtr;
using exec::Extent;

// A finding can tell the history of this many allocations after they have been freed.
constexpr size_t kRememberedFrees = 4096;

constexpr uint64_t kDeviceAlignment = 512;
constexpr uint64_t kPinnedAlignment = 4096;

bool is_device_address(Address address) {
  return address >= exec::kDeviceStart && address < exec::kDeviceEnd;
}

std::string_view cure_for(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Pinned: return "is pinned memory, which cudaFreeHost frees";
    case MemoryKind::Registered: return "is registered memory, which cudaHostUnregister releases";
    case MemoryKind::Virtual: return "is mapped memory, which cuMemUnmap releases";
    case MemoryKind::Imported: return "is another process's memory, which cudaIpcCloseMemHandle releases";
    default: return "is memory of the device, which cudaFree frees";
  }
}

}  // namespace

// Programs fill a GPU as far as it says that they may, and keep copies on the host. So it has only half of
// the host's memory.
Memory::Memory(std::shared_ptr<exec::AddressSpace> space, exec::Checker* checker)
    : space_(std::move(space)),
      checker_(checker),
      total_(std::min<uint64_t>(value_of(Limit::DeviceBytes),
                                ::sysconf(_SC_PHYS_PAGES) / 2 * ::sysconf(_SC_PAGESIZE))) {}

uint64_t Memory::available() const {
  const std::lock_guard lock(mutex_);
  return total_ - std::min(total_, in_use_);
}

void Memory::count(const MemoryRecord& record, bool is_taken) {
  const uint64_t change = is_taken ? record.size : 0 - record.size;
  if (record.kind == MemoryKind::Device || record.kind == MemoryKind::OfGraph) in_use_ += change;
  if (record.usage)
    record.usage->highest = std::max<uint64_t>(record.usage->highest, record.usage->now += change);
}

void Memory::add(MemoryRecord record) {
  record.made = CallSite::here();
  const std::lock_guard lock(mutex_);
  record.id = ++last_id_;
  if (record.allocation) count(record, true);
  records_.insert_or_assign(record.start, std::move(record));
}

AllocationPtr Memory::allocate_for_both(uint64_t size) {
  const Extent extent{.size = size, .kind = Extent::Kind::Mapped};
  if (checker_ != nullptr && checker_->history() != nullptr) {
    if (AllocationPtr guarded = exec::HostGuard::instance().allocate(*space_, extent)) return guarded;
  }
  return space_->allocate_for_both(extent, size >= kPinnedAlignment ? kPinnedAlignment : kDeviceAlignment);
}

// Running out of memory is an answer that programs expect, and needs no message.
Address Memory::allocate(MemoryRecord record) try {
  require(record.size <= (record.kind == MemoryKind::Device ? available() : total_),
          Status::ErrorMemoryAllocation);
  if (record.kind == MemoryKind::Device) {
    record.allocation = space_->allocate({.size = record.size}, kDeviceAlignment);
    if (checker_ != nullptr) checker_->make_undefined(*record.allocation);
  } else if (record.kind != MemoryKind::OfGraph) {
    record.allocation = allocate_for_both(record.size);
  }
  const Address start =
      record.allocation ? record.allocation->start : space_->reserve(record.size, kDeviceAlignment);
  record.start = start;
  add(std::move(record));
  return start;
} catch (const Error&) {
  refuse(Status::ErrorMemoryAllocation);
}

void Memory::adopt(MemoryRecord record, uint8_t* host, std::shared_ptr<const void> keeper,
                   bool is_read_only) {
  record.allocation =
      space_->map({record.start, record.size, Extent::Kind::Mapped, is_read_only}, host, std::move(keeper));
  add(std::move(record));
}

void Memory::move(Address start, uint8_t* host, std::shared_ptr<const void> keeper,
                  const ShareableHandle& shared) {
  const std::lock_guard lock(mutex_);
  MemoryRecord& record = records_.at(start);
  std::copy_n(record.allocation->host, record.size, host);
  space_->unmap(*record.allocation);
  record.allocation = space_->map({start, record.size, Extent::Kind::Mapped}, host, std::move(keeper));
  record.shared = shared;
}

void Memory::refuse_free(Address address) const {
  const MemoryRecord* record = record_at(address);
  const bool was_freed = record != nullptr ? record->freed.has_value()
                                           : std::ranges::count(freed_, address, &MemoryRecord::start) != 0;
  if (was_freed) {
    refuse_access(FindingKind::UseAfterFree,
                  fmt::format("free of {:#x}, which has been freed already", address), address);
  }
  if (record == nullptr)
    refuse_access(FindingKind::BadAccess, fmt::format("free of {:#x}, which CUDA did not allocate", address));
  const std::string cause = address == record->start ? std::string(cure_for(record->kind))
                                                     : fmt::format("lies {} into an allocation",
                                                                   count_of(address - record->start, "byte"));
  refuse_access(FindingKind::BadAccess, fmt::format("free of {:#x}, which {}", address, cause),
                record->start);
}

void Memory::begin_free(Address address, std::initializer_list<MemoryKind> kinds) {
  CallSite site = CallSite::here();
  const std::lock_guard lock(mutex_);
  const auto found = records_.find(address);
  if (found == records_.end() || std::ranges::count(kinds, found->second.kind) == 0) refuse_free(address);
  // A graph's memory is freed once after each launch.
  if (found->second.freed && found->second.kind != MemoryKind::OfGraph) refuse_free(address);
  found->second.freed = std::move(site);
}

void Memory::end_free(Address address) {
  const std::lock_guard lock(mutex_);
  const auto found = records_.find(address);
  if (found == records_.end()) return;
  MemoryRecord& record = found->second;
  if (!record.allocation) {
    refuse_access(
        FindingKind::UseAfterFree,
        fmt::format("free of {:#x}, which its graph has not allocated, or which has been freed already",
                    address),
        address);
  }
  space_->unmap(*std::exchange(record.allocation, nullptr));
  count(record, false);
  if (record.kind == MemoryKind::OfGraph) return;
  if (freed_.size() == kRememberedFrees) freed_.pop_front();
  freed_.push_back(std::move(record));
  records_.erase(found);
}

void Memory::free_all_of(Handle context) {
  std::vector<Address> starts;
  {
    const CallSite site = CallSite::here();
    const std::lock_guard lock(mutex_);
    for (auto& [start, record] : records_) {
      if (record.context != context || !record.allocation) continue;
      record.freed = site;
      starts.push_back(start);
    }
  }
  for (const Address start : starts) end_free(start);
}

bool Memory::bring_to_life(Address address) {
  const std::lock_guard lock(mutex_);
  MemoryRecord& record = records_.at(address);
  if (record.allocation) return false;
  const std::shared_ptr<uint8_t> bytes = exec::allocate_zeroed(record.size);
  record.allocation = space_->map({address, record.size, Extent::Kind::Mapped}, bytes.get(), bytes);
  if (checker_ != nullptr) checker_->make_undefined(*record.allocation);
  count(record, true);
  return true;
}

bool Memory::is_alive(Address address) const {
  const std::lock_guard lock(mutex_);
  const MemoryRecord* record = record_at(address);
  return record != nullptr && record->allocation;
}

const MemoryRecord* Memory::record_at(Address address) const {
  const auto after = records_.upper_bound(address);
  if (after == records_.begin()) return nullptr;
  const MemoryRecord& record = std::prev(after)->second;
  return address - record.start < record.size ? &record : nullptr;
}

std::optional<Memory::Summary> Memory::find(Address address) const {
  const std::lock_guard lock(mutex_);
  if (const MemoryRecord* found = record_at(address))
    return Summary{found->start, found->size,    found->kind,  found->flags,
                   found->id,    found->context, found->shared};
  for (const AllocationPtr& allocation : space_->find(address)) {
    if (!allocation->holds(address, 1) || allocation->kind == Extent::Kind::Borrowed) continue;
    return Summary{allocation->start, allocation->size,
                   is_device_address(address) ? MemoryKind::Device : MemoryKind::Managed};
  }
  return std::nullopt;
}

bool Memory::overlaps(Address start, uint64_t size) const {
  const std::lock_guard lock(mutex_);
  const auto next = records_.lower_bound(start);
  return record_at(start) != nullptr || (next != records_.end() && next->first - start < size);
}

MemoryType Memory::type_of(Address address) const {
  if (is_device_address(address)) return MemoryType::Device;
  const std::optional<Summary> found = find(address);
  if (!found) return MemoryType::Unregistered;
  return found->kind == MemoryKind::Managed ? MemoryType::Managed : MemoryType::Host;
}

void Memory::refuse_range(Address address, uint64_t size, std::string_view what) const {
  const std::string attempt = fmt::format("{} {}", what, count_of(size, "byte"));
  const std::optional<exec::AddressSpace::Neighbour> neighbour = space_->nearest(address);
  if (!neighbour) {
    refuse_access(
        FindingKind::BadAccess,
        fmt::format("{} at {:#x}, which is not memory that the device can reach", attempt, address));
  }
  const Extent& extent = neighbour->extent;
  const auto offset = static_cast<int64_t>(address - extent.start);
  const std::string name =
      extent.name.empty() ? "an allocation" : fmt::format("the variable `{}`", extent.name);
  if (!neighbour->is_live) {
    refuse_access(FindingKind::UseAfterFree,
                  fmt::format("{} at {} in {}, which has been freed", attempt, offset, name), extent.start);
  }
  if (extent.holds(address, size)) {
    refuse_access(FindingKind::BadAccess,
                  fmt::format("{} at {} in {}, which is read-only", attempt, offset, name), extent.start);
  }
  refuse_access(
      FindingKind::OutOfBounds,
      fmt::format("{} at {}, {} of {} ({})", attempt, offset,
                  offset < 0 ? "before the start" : "past the end", name, count_of(extent.size, "byte")),
      extent.start);
}

void Memory::check(Address address, uint64_t size, bool writes, std::string_view what) const {
  const std::optional<Summary> found = find(address);
  if (!found || found->kind != MemoryKind::OfGraph) {
    hold(address, size, writes, what);
  } else if (size > found->size - (address - found->start)) {
    refuse_access(FindingKind::OutOfBounds,
                  fmt::format("{} {} at {}, past the end of an allocation ({})", what, count_of(size, "byte"),
                              address - found->start, count_of(found->size, "byte")),
                  found->start);
  }
}

HeldBytes Memory::hold(Address address, uint64_t size, bool writes, std::string_view what) const {
  for (AllocationPtr& allocation : space_->find(address)) {
    // The host may write constant memory and its own, though a kernel may not.
    const bool is_protected =
        allocation->is_read_only && allocation->kind != Extent::Kind::Constant && is_device_address(address);
    if (!allocation->holds(address, size) || (writes && is_protected)) continue;
    uint8_t* bytes = allocation->host + (address - allocation->start);
    return {std::move(allocation), bytes};
  }
  refuse_range(address, size, what);
}

std::vector<std::pair<CallSite, uint64_t>> Memory::unfreed(Handle context) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<CallSite, uint64_t>> found;
  for (const auto& [start, record] : records_) {
    const bool is_allocated = record.kind == MemoryKind::Device || record.kind == MemoryKind::Managed ||
                              record.kind == MemoryKind::Pinned;
    if (is_allocated && !record.freed && (context == nullptr || record.context == context))
      found.emplace_back(record.made, record.size);
  }
  return found;
}

std::optional<AllocationHistory> Memory::history_of(Address start) const {
  const std::lock_guard lock(mutex_);
  const MemoryRecord* record = record_at(start);
  for (auto old = freed_.rbegin(); record == nullptr && old != freed_.rend(); ++old) {
    if (old->start == start) record = &*old;
  }
  if (record == nullptr) return std::nullopt;
  const bool is_freed = record->freed && (!record->allocation || record->kind != MemoryKind::OfGraph);
  return AllocationHistory{record->start, record->size, record->made.describe(),
                           is_freed ? std::optional(record->freed->describe()) : std::nullopt};
}

}  // namespace kernspect::dropin
