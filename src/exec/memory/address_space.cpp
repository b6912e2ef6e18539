#include "exec/memory/address_space.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

using Kind = Extent::Kind;

// This is the alignment that cudaMalloc promises.
constexpr uint64_t kLeastAlignment = 256;

// The gap after an allocation is its own size, and this much more. It is no round number, so that a round
// offset from one allocation does not lead straight into another.
constexpr uint64_t kGap = (uint64_t{2} << 20) + 37 * kLeastAlignment;

// A message can name this many allocations after they have been released.
constexpr size_t kRemembered = 4096;

// How much of the stretch has been handed out, counting each time round. All devices share it, so that the
// pointer of one means nothing to another.
std::atomic<uint64_t> handed_out = 0;

uint64_t heap_capacity(uint64_t size) {
  return std::bit_ceil(std::max<uint64_t>(size, 16));
}

// How far from `extent` an address may lie and still be taken to have strayed from it. Memory that is mapped
// among the host's own has no gap around it, so an address that is further away is more likely the host's.
uint64_t reach_of(const Extent& extent) {
  const bool has_gap = extent.start >= kDeviceStart && extent.start < kDeviceEnd;
  return has_gap || extent.kind == Kind::Borrowed ? extent.size + kGap / 2 : kLeastAlignment;
}

// Kernels walk through a large buffer in many streams at once, which small pages make much slower.
void prefer_huge_pages(uint8_t* memory, uint64_t size) {
  constexpr uint64_t kHugePage = uint64_t{2} << 20;
  constexpr uint64_t kLargestDense = uint64_t{1} << 30;  // a larger one may well be mostly untouched
  const uint64_t padding = (0 - reinterpret_cast<uintptr_t>(memory)) % kHugePage;
  if (size >= 2 * kHugePage && size <= kLargestDense)
    ::madvise(memory + padding, (size - padding) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// Maps the device's stretch of addresses without access, to keep out a library that chooses its own addresses
// at random. A limit on address space makes this fail, and then it is enough that borrow() refuses memory
// from there.
void reserve_device_addresses() {
  void* wanted = reinterpret_cast<void*>(kDeviceStart);
  constexpr uint64_t kSize = kDeviceEnd - kDeviceStart;
  void* given = ::mmap(wanted, kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (given != wanted && given != MAP_FAILED) ::munmap(given, kSize);
}

}  // namespace

AddressSpace::Key AddressSpace::Key::of(uint64_t start, uint64_t size, bool is_read_only) {
  return {static_cast<uint32_t>(std::bit_width(size)), start, size, is_read_only};
}

AddressSpace::AddressSpace() {
  static std::once_flag once;
  std::call_once(once, reserve_device_addresses);
}

// Returns the allocations that have a byte, or their end, from `first` up to and including `last`.
std::vector<AllocationPtr> AddressSpace::touching(uint64_t first, uint64_t last) const {
  std::vector<AllocationPtr> found;
  for (auto entry = table_.begin(); entry != table_.end();) {
    const uint32_t size_class = entry->first.size_class;
    const uint64_t earliest = first - std::min(first, uint64_t{1} << size_class);
    for (entry = table_.lower_bound({size_class, earliest});
         entry != table_.end() && entry->first.size_class == size_class && entry->first.start <= last;
         ++entry) {
      if (entry->first.start + entry->first.size >= first) found.push_back(entry->second.allocation);
    }
    entry = table_.lower_bound({size_class + 1});
  }
  return found;
}

uint64_t AddressSpace::choose_start(uint64_t size, uint64_t alignment) const {
  constexpr uint64_t kStretch = kDeviceEnd - kAllocationStart;
  alignment = std::max(alignment, kLeastAlignment);
  const uint64_t length = align_up(2 * size + kGap + alignment, kLeastAlignment);
  for (uint64_t searched = 0; searched < kStretch + length; searched += length) {
    const uint64_t first = kAllocationStart + handed_out.fetch_add(length) % kStretch;
    if (first + length <= kDeviceEnd && touching(first - kGap / 2, first + length).empty())
      return align_up(first, alignment);
  }
  throw Error(ErrorCode::LimitExceeded, {}, "the CPU device has too many allocations");
}

AllocationPtr AddressSpace::add(Extent extent, uint64_t alignment, HostMemory memory) {
  extent.start = choose_start(extent.size, alignment);
  const Key key = Key::of(extent.start, extent.size, extent.is_read_only);
  auto allocation = std::make_shared<Allocation>();
  static_cast<Extent&>(*allocation) = std::move(extent);
  allocation->host = memory.get();
  allocation->owned = std::move(memory);
  table_[key].allocation = allocation;
  return allocation;
}

AddressSpace::Table::iterator AddressSpace::remove(Table::iterator entry) {
  Allocation& allocation = *entry->second.allocation;
  if (allocation.kind == Kind::Heap) {
    heap_bytes_ -= heap_capacity(allocation.size);
  } else if (allocation.owned) {
    owned_bytes_ -= allocation.size;
  }
  allocation.is_live = false;
  ++releases_;
  if (released_.size() == kRemembered) released_.pop_front();
  released_.push_back(allocation);
  return table_.erase(entry);
}

AllocationPtr AddressSpace::allocate(Extent extent, uint64_t alignment) {
  HostMemory memory = allocate_zeroed(extent.size);
  prefer_huge_pages(memory.get(), extent.size);
  const std::lock_guard lock(mutex_);
  require_room(extent.size, owned_bytes_);
  AllocationPtr allocation = add(std::move(extent), alignment, std::move(memory));
  owned_bytes_ += allocation->size;
  return allocation;
}

AllocationPtr AddressSpace::allocate_for_both(Extent extent, uint64_t alignment) {
  alignment = std::max(alignment, kLeastAlignment);
  require_room(extent.size, 0);
  // The bytes to spare keep a small overrun out of the next such allocation.
  const std::shared_ptr<uint8_t> memory = allocate_zeroed(extent.size + alignment + kLeastAlignment);
  prefer_huge_pages(memory.get(), extent.size);
  const auto first = reinterpret_cast<uintptr_t>(memory.get());
  extent.start = align_up(first, alignment);
  uint8_t* host = memory.get() + (extent.start - first);
  return map(std::move(extent), host, memory);
}

uint64_t AddressSpace::reserve(uint64_t size, uint64_t alignment) {
  if (size >= kTebibyte || alignment >= kTebibyte)
    throw Error(ErrorCode::LimitExceeded, {}, "the CPU device has no room for {}", human_size(size));
  const std::lock_guard lock(mutex_);
  return choose_start(size, alignment);
}

AllocationPtr AddressSpace::map(Extent extent, uint8_t* host, std::shared_ptr<const void> keeper) {
  const Key key = Key::of(extent.start, extent.size, extent.is_read_only);
  auto allocation = std::make_shared<Allocation>();
  static_cast<Extent&>(*allocation) = std::move(extent);
  allocation->host = host;
  allocation->keeper = std::move(keeper);
  const std::lock_guard lock(mutex_);
  // The same range may be on loan already, and then stays until that loan has ended too.
  Entry& entry = table_[key];
  if (entry.loans++ == 0) entry.allocation = std::move(allocation);
  return entry.allocation;
}

void AddressSpace::unmap(const Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  const auto entry = table_.find(Key::of(allocation.start, allocation.size, allocation.is_read_only));
  if (entry == table_.end() || entry->second.allocation.get() != &allocation) return;
  if (allocation.owned || --entry->second.loans == 0) remove(entry);
}

bool AddressSpace::release(uint64_t address, bool is_kernel_free) {
  const std::lock_guard lock(mutex_);
  for (const AllocationPtr& found : touching(address, address)) {
    if (found->start != address || !found->owned || (found->kind == Kind::Heap) != is_kernel_free) continue;
    remove(table_.find(Key::of(address, found->size, found->is_read_only)));
    return true;
  }
  return false;
}

void AddressSpace::borrow(void* memory, uint64_t size, bool is_read_only) {
  const auto start = reinterpret_cast<uintptr_t>(memory);
  if (size >= kTebibyte) {
    throw Error(ErrorCode::LimitExceeded, {}, "a buffer must be smaller than {}, but this is {}",
                human_size(kTebibyte), human_size(size));
  }
  if (start < kDeviceEnd && start + size > kDeviceStart) {
    throw Error(
        ErrorCode::InvalidArgument, {},
        "{:#x} is an address on the CPU device, and not in the host's memory; pass its buffer instead",
        start);
  }
  const std::lock_guard lock(mutex_);
  Entry& entry = table_[Key::of(start, size, is_read_only)];
  if (entry.loans++ != 0) return;
  entry.allocation = std::make_shared<Allocation>();
  static_cast<Extent&>(*entry.allocation) = {start, size, Kind::Borrowed, is_read_only};
  entry.allocation->host = static_cast<uint8_t*>(memory);
}

void AddressSpace::end_loan(uint64_t address, uint64_t size, bool is_read_only) {
  const std::lock_guard lock(mutex_);
  const auto entry = table_.find(Key::of(address, size, is_read_only));
  if (entry != table_.end() && --entry->second.loans == 0) remove(entry);
}

uint64_t AddressSpace::allocate_on_heap(uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (size > heap_limit_ || heap_bytes_ + heap_capacity(size) > heap_limit_) return 0;
  const uint64_t start = add({.size = size, .kind = Kind::Heap}, 1, allocate_zeroed(size))->start;
  heap_bytes_ += heap_capacity(size);
  return start;
}

// A block counts as the next power of two, which is less than twice its size.
void AddressSpace::grow_heap(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  heap_limit_ = std::max(heap_limit_, 2 * std::min(bytes, kTebibyte));
}

void AddressSpace::empty_heap() {
  const std::lock_guard lock(mutex_);
  for (auto entry = table_.begin(); heap_bytes_ != 0 && entry != table_.end();)
    entry = entry->second.allocation->kind == Kind::Heap ? remove(entry) : std::next(entry);
}

std::vector<AllocationPtr> AddressSpace::find(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  return touching(address, address);
}

std::optional<AddressSpace::Neighbour> AddressSpace::nearest(uint64_t address) const {
  std::optional<Neighbour> best;
  const auto consider = [&](const Extent& extent, bool is_live) {
    const uint64_t distance = extent.distance_to(address);
    if (distance > reach_of(extent)) return;
    if (!best || distance < best->extent.distance_to(address)) best = {extent, is_live};
  };
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : table_) consider(*entry.allocation, true);
  for (auto extent = released_.rbegin(); extent != released_.rend(); ++extent) {
    // The host uses its memory again and again, so a loan that has ended explains only an address within it,
    // and not one that has just left a live allocation.
    const bool has_just_left = best && best->extent.distance_to(address) <= kCacheLineBytes;
    if (extent->kind != Kind::Borrowed || (extent->holds(address, 1) && !has_just_left))
      consider(*extent, false);
  }
  return best;
}

}  // namespace kernspect::exec
