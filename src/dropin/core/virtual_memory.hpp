// Memory that a program maps by itself, with cuMemAddressReserve, cuMemCreate and cuMemMap.
//
// Physical memory is a shared file. A reservation is a range of the device's addresses, and one as long of
// the host's, into which those files are mapped. A kernel may walk from one mapping into the next, so the
// address space gets one allocation for each unbroken run of them.
//
// Requires, for all of this: the call lock is held.
#pragma once

#include "dropin/core/handles.hpp"
#include "dropin/core/memory.hpp"
#include "dropin/core/shared_file.hpp"
#include "model/variable.hpp"

namespace kernspect::dropin {

inline constexpr uint64_t kMappingGranule = uint64_t{2} << 20;

struct PhysicalMemory {
  Handle handle = nullptr;
  SharedFile::Ptr file;
  PhysicalProperties properties = {};
  uint32_t holds = 1;
};

class VirtualMemory {
 public:
  explicit VirtualMemory(Memory& memory) : memory_(memory) {}

  Address reserve(uint64_t size, uint64_t alignment);
  void free(Address start, uint64_t size);

  void map(Address start, uint64_t size, std::shared_ptr<PhysicalMemory> physical);

  // These take whole mappings with no gap between them. Requires: no work is running.
  void unmap(Address start, uint64_t size);
  void set_access(Address start, uint64_t size, int access);

  struct Mapping {
    uint64_t size = 0;
    std::shared_ptr<PhysicalMemory> physical;
    int access = 0;
  };

  const Mapping& mapping_at(Address address);

  Handles<PhysicalMemory> physical{Status::ErrorInvalidValue};

 private:
  using Mappings = std::map<Address, Mapping>;

  struct Reservation {
    Address start = 0;
    uint64_t size = 0;
    std::shared_ptr<uint8_t> host;
    Mappings mappings = {};
    std::vector<Address> runs = {};                        // that can be read
    std::vector<exec::AllocationPtr> writable_parts = {};  // of runs that cannot all be written
  };

  Reservation& reservation_for(Address start, uint64_t size);
  static std::pair<Mappings::iterator, Mappings::iterator> whole_mappings(Reservation& reservation,
                                                                          Address start, uint64_t size);
  static std::vector<DeviceRange> runs_with(const Reservation& reservation, int access);
  void publish(Reservation& reservation);

  Memory& memory_;
  std::map<Address, Reservation> reservations_;
};

}  // namespace kernspect::dropin
