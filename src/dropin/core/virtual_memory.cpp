#include "dropin/core/virtual_memory.hpp"

#include <sys/mman.h>

#include <bit>

namespace kernspect::dropin {
namespace {

constexpr int kMayRead = 1;
constexpr int kMayWrite = 3;
constexpr int kEmptyMapping = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

}  // namespace

Address VirtualMemory::reserve(uint64_t size, uint64_t alignment) {
  require(size != 0 && size % kMappingGranule == 0 && (alignment == 0 || std::has_single_bit(alignment)));
  const Address start = memory_.space().reserve(size, std::max(alignment, kMappingGranule));
  void* host = ::mmap(nullptr, size, PROT_NONE, kEmptyMapping, -1, 0);
  require(host != MAP_FAILED, Status::ErrorMemoryAllocation);
  reservations_[start] = {
      start, size, {static_cast<uint8_t*>(host), [size](uint8_t* own) { ::munmap(own, size); }}};
  return start;
}

void VirtualMemory::free(Address start, uint64_t size) {
  const Reservation& reservation = reservation_for(start, size);
  require(reservation.size == size && reservation.mappings.empty());
  reservations_.erase(start);
}

VirtualMemory::Reservation& VirtualMemory::reservation_for(Address start, uint64_t size) {
  const auto after = reservations_.upper_bound(start);
  require(after != reservations_.begin() && size != 0);
  Reservation& reservation = std::prev(after)->second;
  require(exec::Extent{reservation.start, reservation.size}.holds(start, size));
  return reservation;
}

void VirtualMemory::map(Address start, uint64_t size, std::shared_ptr<PhysicalMemory> memory) {
  Reservation& reservation = reservation_for(start, size);
  require(start % kMappingGranule == 0 && size % kMappingGranule == 0 && size <= memory->file->size());
  const auto next = reservation.mappings.lower_bound(start);
  require(next == reservation.mappings.end() || next->first >= start + size);
  require(next == reservation.mappings.begin() ||
          std::prev(next)->first + std::prev(next)->second.size <= start);
  require(::mmap(reservation.host.get() + (start - reservation.start), size, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED, memory->file->descriptor(), 0) != MAP_FAILED,
          Status::ErrorMemoryAllocation);
  reservation.mappings[start] = {size, std::move(memory)};
}

auto VirtualMemory::whole_mappings(Reservation& reservation, Address start, uint64_t size)
    -> std::pair<Mappings::iterator, Mappings::iterator> {
  const auto first = reservation.mappings.find(start);
  auto last = first;
  Address end = start;
  for (; last != reservation.mappings.end() && last->first == end && end < start + size; ++last)
    end += last->second.size;
  require(end == start + size);
  return {first, last};
}

void VirtualMemory::unmap(Address start, uint64_t size) {
  Reservation& reservation = reservation_for(start, size);
  const auto [first, last] = whole_mappings(reservation, start, size);
  reservation.mappings.erase(first, last);
  publish(reservation);
  require(::mmap(reservation.host.get() + (start - reservation.start), size, PROT_NONE,
                 kEmptyMapping | MAP_FIXED, -1, 0) != MAP_FAILED,
          Status::ErrorOperatingSystem);
}

void VirtualMemory::set_access(Address start, uint64_t size, int access) {
  require(access == 0 || access == kMayRead || access == kMayWrite);
  Reservation& reservation = reservation_for(start, size);
  for (auto [next, last] = whole_mappings(reservation, start, size); next != last; ++next)
    next->second.access = access;
  publish(reservation);
}

const VirtualMemory::Mapping& VirtualMemory::mapping_at(Address address) {
  const Mappings& mappings = reservation_for(address, 1).mappings;
  const auto after = mappings.upper_bound(address);
  require(after != mappings.begin() && address - std::prev(after)->first < std::prev(after)->second.size);
  return std::prev(after)->second;
}

std::vector<DeviceRange> VirtualMemory::runs_with(const Reservation& reservation, int access) {
  std::vector<DeviceRange> runs;
  for (const auto& [start, mapping] : reservation.mappings) {
    if (mapping.access < access) continue;
    if (runs.empty() || runs.back().address + runs.back().size != start) runs.push_back({start, 0});
    runs.back().size += mapping.size;
  }
  return runs;
}

// Makes the address space agree with the mappings.
void VirtualMemory::publish(Reservation& reservation) {
  for (const exec::AllocationPtr& part : std::exchange(reservation.writable_parts, {}))
    memory_.space().unmap(*part);
  for (const Address run : std::exchange(reservation.runs, {})) {
    memory_.begin_free(run, {MemoryKind::Virtual});
    memory_.end_free(run);
  }
  const auto host_of = [&reservation](Address address) {
    return reservation.host.get() + (address - reservation.start);
  };
  std::map<Address, uint64_t> writable;
  for (const DeviceRange run : runs_with(reservation, kMayWrite)) writable[run.address] = run.size;
  for (const DeviceRange run : runs_with(reservation, kMayRead)) {
    const auto same = writable.find(run.address);
    const bool is_all_writable = same != writable.end() && same->second == run.size;
    if (is_all_writable) writable.erase(same);
    memory_.adopt({run.address, run.size, MemoryKind::Virtual}, host_of(run.address), reservation.host,
                  !is_all_writable);
    reservation.runs.push_back(run.address);
  }
  for (const auto& [start, size] : writable) {
    reservation.writable_parts.push_back(
        memory_.space().map({start, size, exec::Extent::Kind::Mapped}, host_of(start), reservation.host));
  }
}

}  // namespace kernspect::dropin
