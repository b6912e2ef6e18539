// The tensor memory of one block: 128 lanes of 512 columns of 32 bits. A kernel allocates whole columns.
//
// It is kept column by column, so that the lanes of a column are neighbours, as the lanes of a register are.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "exec/ir/program.hpp"
#include "exec/memory/allocation.hpp"

namespace kernspect::exec {

// An address in it has the lane in its upper half.
struct TensorAddress {
  uint32_t lane = 0;
  uint32_t column = 0;

  // CUTLASS keeps the byte of a scale in the top two bits, which a GPU passes over.
  static TensorAddress of(uint64_t bits) {
    return {static_cast<uint32_t>(bits >> 16 & 0x3fff), static_cast<uint16_t>(bits)};
  }
};

// Each function that takes a `thread` throws a Fault of that thread if it is misused.
class TensorMemory {
 public:
  static constexpr uint32_t kLanes = 128;
  static constexpr uint32_t kColumns = 512;

  struct Allocated {
    uint32_t columns = 0;
    const Op* op = nullptr;
    uint32_t thread = 0;
  };

  void start_block();

  // Allocates columns, and returns the first of them. Returns nothing if the thread has to wait for room.
  std::optional<uint32_t> allocate(uint64_t columns, const Op& op, uint32_t thread);
  void release(TensorAddress start, uint64_t columns, uint32_t thread);
  void relinquish() { may_allocate_ = false; }

  // Returns the live allocations, by their first columns.
  const std::map<uint32_t, Allocated>& allocations() const { return allocations_; }

  // How many allocations the block has made.
  uint32_t allocations_made = 0;
  // The warps that have made their allocation, and wait for the other block of a pair.
  uint32_t warps_awaiting_peer = 0;

  // Returns the cell at `start`, once it has checked that so many lanes and columns are allocated there.
  uint32_t* reach(TensorAddress start, uint32_t lanes, uint32_t columns, uint32_t thread) const;

 private:
  std::string describe_allocations() const;

  HostMemory cells_;  // null until the first allocation
  std::map<uint32_t, Allocated> allocations_;
  bool may_allocate_ = true;
};

}  // namespace kernspect::exec
