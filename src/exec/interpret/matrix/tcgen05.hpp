// What the instructions of tensor memory share.
#pragma once

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

// Checks an access to some lanes and columns, and returns its first cell. If the block is watched, it adds
// the access to `ranges`.
uint32_t* reach_tensor(const Block& owner, TensorAddress start, uint32_t lanes, uint32_t columns,
                       uint32_t thread, std::vector<Range>& ranges);

// Returns the blocks that an instruction works on. That is its own, or with `.cta_group::2` both of the pair,
// the even one first.
std::vector<Block*> blocks_of(const Op& op, Block& block, uint32_t lane);

void bind_tensor_product(Binder& in);

}  // namespace kernspect::exec
