// What an operation is about to read and write, in one form for every check.
//
// A batch is what some lanes of one warp do to one piece of memory, each with as many bytes. A load mostly
// gives one batch for each warp. It gives more if its lanes reach several allocations, and a matrix gives one
// for each piece that a lane holds. Lanes that will fault, or that read the kernel's parameters, are in none.
#pragma once

#include "exec/check/access/sites.hpp"
#include "exec/interpret/matrix/fragment.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

// The kinds of memory. Reserved is the shared memory that cooperative groups use for themselves.
enum class Area : uint8_t { Shared, Reserved, Local, Global, Tensor };

struct Batch {
  uint32_t site;
  uint32_t warp;
  uint32_t lanes;
  Area area;
  uint32_t rank;  // of the block whose shared or tensor memory it is
  uint32_t size;
  uint32_t used;  // a bit for each of those bytes, since nvcc widens loads over bytes that it does not want

  // These are only for global memory.
  const AllocationPtr* allocation;
  bool may_be_written;  // by any store of this launch

  // The registers that are loaded or stored. Each holds `part_size` bytes, and the batch skips the first few.
  std::span<const Slot> values;
  uint32_t part_size;
  uint32_t skipped;

  // The address of each lane of the warp. In shared and local memory, addresses count from the start of that
  // memory.
  std::array<uint64_t, kWarpSize> addresses;

  // Returns the lanes whose bytes all lie in that range. The result may also have lanes that are not in the
  // batch.
  uint32_t lanes_within(uint64_t start, uint64_t length) const;

  // Calls `visit(lane, address)` with each lane's number in the block.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_bit(lanes, [&](uint32_t bit) { visit(warp * kWarpSize + bit, addresses[bit]); });
  }
};

// Returns where the host has the bytes that `lane` reaches.
uint8_t* bytes_at(const Block& block, const Batch& batch, uint32_t lane);

// Returns the batch that a lane of a `cp.async` reads, or null if that lane only writes zeros.
const Batch* source_of_copy(std::span<const Batch> batches, const Batch& target, uint32_t lane);

// Returns the byte at `offset` of what a lane is about to store or copy. `batches` are all those of its
// operation.
uint8_t byte_to_store(const Block& block, std::span<const Batch> batches, const Batch& batch, uint32_t lane,
                      uint32_t offset);

// Turns operations into batches. One finder serves all blocks of a launch.
class BatchFinder {
 public:
  BatchFinder(const Launch& launch, const Sites& sites);

  // Returns the batches of `op`, which are valid until the next call.
  // Requires: the operation has a site.
  std::span<const Batch> find(const Block& block, const Op& op, const Mask& lanes);
  // Returns one range of a bulk access, as a batch of its one lane. The batch has no lane if its memory has
  // been freed since.
  Batch find(const Block& block, uint32_t site, uint32_t lane, const Range& range);

 private:
  struct Target {
    AllocationPtr allocation;
    bool may_be_written = true;
  };

  void find_plain(const Block& block, Batch& wanted, const Op& op);
  void find_copy(const Block& block, Batch& wanted, const Op& op);
  void find_tiles(const Block& block, Batch& wanted, const Op& op);
  void find_fragment(const Block& block, Batch& wanted, const Op& op);
  void split(const Block& block, const Batch& wanted, Space space);
  Window locate(const Block& block, Batch& batch, Space space, uint32_t lane);
  const Target* target_at(uint32_t site, uint64_t address);
  Batch& add(const Batch& wanted);

  const Launch& launch_;
  const Sites& sites_;
  std::optional<std::vector<AllocationPtr>> written_;  // all that stores can reach, if that is known
  std::map<uint64_t, Target> targets_;                 // by start
  std::vector<const Target*> last_targets_;            // by site
  size_t next_sweep_ = 0;
  std::map<const Op*, Fragment> fragments_;
  std::vector<Batch> batches_;
  size_t count_ = 0;
};

}  // namespace kernspect::exec
