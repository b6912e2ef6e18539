// What bulk copies and tensor copies share. Each is complete as soon as it is issued, and signals its
// mbarrier then. It is for the checker to find a kernel that relies on that.
#pragma once

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

// Where one copy goes: to the address in operand 0, or with a mask of ranks to that place in each such block.
struct Destination {
  uint64_t address = 0;
  uint64_t barrier = 0;
};

// The mbarrier is in operand `barrier`, and with multicast the mask is in operand `mask`.
std::vector<Destination> destinations_of(const Op& op, const Block& block, uint32_t lane, size_t barrier,
                                         size_t mask);

// Tells the observer of an access to shared memory, and the mbarrier at `barrier` that its bytes have come.
void complete(Block& block, BulkAccess& access, const Block& target, uint64_t barrier, uint64_t bytes);

inline Range range_at(const SharedPlace& place, uint64_t size) {
  return {Range::Memory::Shared, place.owner, place.offset, size};
}

inline Range global_range(uint64_t address, uint64_t size) {
  return {Range::Memory::Global, nullptr, address, size};
}

// Calls `run(op, block, lane)` for each active lane that does not just repeat the store of the lane before
// it.
void use_for_copies(Binder& in, std::function<void(const Op&, Block&, uint32_t)> run);

void bind_tensor_copy(Binder& in);
void bind_tensor_map(Binder& in);

}  // namespace kernspect::exec
