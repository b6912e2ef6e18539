#include "exec/memory/address_space.hpp"

#include <sys/mman.h>

#include <bit>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect::exec {
namespace {

constexpr uint32_t kFirstNumber = 16;  // the lower ones are null and the windows
constexpr uint64_t kHeapBytes = uint64_t{64} << 20;
constexpr size_t kQuarantined = 4096;  // released numbers that are not reused yet

uint64_t heap_capacity(uint64_t size) {
  return std::bit_ceil(std::max<uint64_t>(size, 16));
}

// Kernels walk through a large buffer in many streams at once, which small pages make much slower.
void prefer_huge_pages(uint8_t* memory, uint64_t size) {
  constexpr uint64_t kHugePage = uint64_t{2} << 20;
  constexpr uint64_t kLargestDense = uint64_t{1} << 30;  // a larger one may well be mostly untouched
  const uint64_t padding = (0 - reinterpret_cast<uintptr_t>(memory)) % kHugePage;
  if (size >= 2 * kHugePage && size <= kLargestDense)
    ::madvise(memory + padding, (size - padding) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void require_room(uint64_t size, uint64_t in_use) {
  if (size <= value_of(Limit::DeviceBytes) && in_use <= value_of(Limit::DeviceBytes) - size) return;
  throw Error(ErrorCode::LimitExceeded, {}, "the CPU device has no room for {} more; {}", human_size(size),
              explain(Limit::DeviceBytes));
}

}  // namespace

HostMemory allocate_zeroed(uint64_t size) {
  require_room(size, 0);
  auto* memory =
      size < kLargestAllocation ? static_cast<uint8_t*>(std::calloc(size + kCacheLineBytes, 1)) : nullptr;
  if (memory == nullptr)
    throw Error(ErrorCode::LimitExceeded, {}, "there is no room for {} of memory", human_size(size));
  const size_t padding = (0 - reinterpret_cast<uintptr_t>(memory)) % kCacheLineBytes;
  return {memory + padding, FreeMemory{padding}};
}

AddressSpace::AddressSpace() : chunks_(kChunks), count_(kFirstNumber) {}

uint64_t AddressSpace::add(Allocation allocation) {
  HostMemory owned = allocation.host == nullptr ? allocate_zeroed(allocation.size) : nullptr;
  if (allocation.size >= kLargestAllocation) {
    throw Error(ErrorCode::LimitExceeded, {}, "a buffer must be smaller than {}, but this is {}",
                human_size(kLargestAllocation), human_size(allocation.size));
  }
  if (owned) prefer_huge_pages(owned.get(), allocation.size);
  const uint64_t owned_size = owned ? allocation.size : 0;
  const std::lock_guard lock(mutex_);
  require_room(owned_size, owned_bytes_);
  const uint64_t address = add_locked(std::move(allocation), std::move(owned));
  if (address == 0) throw Error(ErrorCode::LimitExceeded, {}, "the CPU device has too many allocations");
  owned_bytes_ += owned_size;
  return address;
}

uint64_t AddressSpace::add_locked(Allocation allocation, HostMemory owned) {
  uint32_t number = count_;
  if (reusable_.size() > kQuarantined) {
    number = reusable_.front();
    reusable_.pop_front();
  } else if (number == kChunks * kChunkSize) {
    return 0;
  }
  std::unique_ptr<Entry[]>& chunk = chunks_[number / kChunkSize];
  if (!chunk) chunk = std::make_unique<Entry[]>(kChunkSize);
  Entry& entry = entry_of(number);
  if (owned) allocation.host = owned.get();
  entry.allocation = std::move(allocation);
  entry.owned = std::move(owned);
  entry.is_live = true;
  if (number == count_) ++count_;
  return uint64_t{number} << kOffsetBits;
}

const AddressSpace::Entry* AddressSpace::find(uint64_t start) const {
  const uint64_t number = start >> kOffsetBits;
  return number >= kFirstNumber && number < count_ ? &entry_of(static_cast<uint32_t>(number)) : nullptr;
}

bool AddressSpace::release(uint64_t address, bool is_kernel_free) {
  const std::lock_guard lock(mutex_);
  if (nearest_start(address) != address || find(address) == nullptr) return false;
  const auto number = static_cast<uint32_t>(address >> kOffsetBits);
  Entry& entry = entry_of(number);
  const bool is_heap = entry.allocation.kind == Allocation::Kind::Heap;
  if (is_heap != is_kernel_free || !entry.is_live.exchange(false)) return false;
  ++releases_;
  if (is_heap) {
    // Heap blocks stay allocated, so a racing access is harmless and they can be reused at once.
    heap_bytes_ -= heap_capacity(entry.allocation.size);
    spare_heap_blocks_[heap_capacity(entry.allocation.size)].push_back(std::move(entry.owned));
    reusable_.push_back(number);
    return true;
  }
  if (entry.owned) owned_bytes_ -= entry.allocation.size;
  retired_.emplace_back(next_ticket_, number);
  collect();
  return true;
}

uint64_t AddressSpace::allocate_on_heap(uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (size > kHeapBytes || heap_bytes_ + heap_capacity(size) > kHeapBytes) return 0;
  std::vector<HostMemory>& spare = spare_heap_blocks_[heap_capacity(size)];
  if (spare.empty()) spare.push_back(allocate_zeroed(heap_capacity(size)));
  HostMemory block = std::move(spare.back());
  spare.pop_back();
  const uint64_t address = add_locked({.size = size, .kind = Allocation::Kind::Heap}, std::move(block));
  if (address != 0) heap_bytes_ += heap_capacity(size);
  return address;
}

void AddressSpace::empty_heap() {
  for (uint32_t number = kFirstNumber; heap_bytes_ != 0 && number < count_; ++number)
    release(uint64_t{number} << kOffsetBits, true);
  spare_heap_blocks_.clear();  // a block that is used again would not start as zeros, as a first launch's do
}

void AddressSpace::collect() {
  while (!retired_.empty() && (pins_.empty() || *pins_.begin() >= retired_.front().first)) {
    entry_of(retired_.front().second).owned.reset();
    reusable_.push_back(retired_.front().second);
    retired_.pop_front();
  }
}

AddressSpace::Pin::Pin(AddressSpace& space) : space_(space) {
  const std::lock_guard lock(space.mutex_);
  ticket_ = space.next_ticket_++;
  space.pins_.insert(ticket_);
}

AddressSpace::Pin::~Pin() {
  const std::lock_guard lock(space_.mutex_);
  space_.pins_.erase(ticket_);
  space_.collect();
}

}  // namespace kernspect::exec
