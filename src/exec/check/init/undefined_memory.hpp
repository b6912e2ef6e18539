// Which bits of memory are defined, as one block sees it.
//
// Each byte has a byte of shadow, whose bits are set where its own are defined. Shared and local memory also
// keep the cause for each word, so that a finding can name the first load although the value has been stored
// since. Global memory has its shadow in the allocation, where it outlasts the launch.
#pragma once

#include <cstring>

#include "exec/check/access/batch.hpp"
#include "exec/check/cluster_records.hpp"
#include "exec/check/init/undefined_registers.hpp"

namespace kernspect::exec {

class UndefinedMemory {
 public:
  // Without `starts_undefined`, memory has undefined bits only where such were stored.
  UndefinedMemory(const Block& block, ClusterRecords& records, bool starts_undefined);

  void start_block();

  // Makes some of a lane's local memory new again.
  void renew_local(uint32_t lane, uint64_t offset, uint64_t size) {
    renew(local_, lane * local_stride_ + offset, size);
  }

  // The shadow from one byte on. It has nothing if that memory always counts as defined.
  struct Place {
    uint8_t* defined = nullptr;
    uint32_t* causes = nullptr;  // null in global memory
    uint64_t offset = 0;

    Place operator+(uint64_t bytes) const { return {defined, causes, offset + bytes}; }

    // Requires: for read() and write(), `size` is at most 8.
    Taint read(uint32_t size) const;
    void write(uint32_t size, Taint taint) const;

    void define(uint64_t size) const {
      if (defined != nullptr) std::memset(defined + offset, UINT8_MAX, size);
    }
  };

  Place local_place(uint32_t lane, uint64_t offset) const { return local_.at(lane * local_stride_ + offset); }
  Place place_of(const Batch& batch, uint32_t lane) const;

  // Returns the shadow of a generic address. Requires: the lane may access that address.
  Place generic_place(uint32_t lane, uint64_t address) const;

  // Returns the lanes of the batch that reach some undefined bit.
  uint32_t find_undefined(const Batch& batch) const;

  void define(const Batch& batch, uint32_t lanes) const;

 private:
  struct Shadowed {
    explicit Shadowed(uint64_t size) : defined(allocate_zeroed(size)), causes(allocate_zeroed(size)) {}

    Place at(uint64_t offset) const {
      return {defined.get(), reinterpret_cast<uint32_t*>(causes.get()), offset};
    }

    HostMemory defined;
    HostMemory causes;
  };

  void renew(const Shadowed& shadow, uint64_t offset, uint64_t size) const;

  // The place of address 0 for the batch's first lane in the warp, and the step from there to the next lane.
  std::pair<Place, uint64_t> origin_of(const Batch& batch) const;

  const Block& block_;
  const ClusterRecords& records_;
  const bool starts_undefined_;
  const uint64_t local_stride_;
  Shadowed shared_;
  Shadowed local_;
};

}  // namespace kernspect::exec
