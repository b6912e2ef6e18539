// Says in words what is wrong with an access, and which argument or variable it concerns.
#pragma once

#include "exec/state/argument_names.hpp"
#include "exec/state/block_memory.hpp"

namespace kernspect::exec {

struct Attempt {
  Site site;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
};

// The sizes of the block's shared memory and the thread's local memory, and the block's place in its cluster.
struct BlockSizes {
  uint64_t shared = 0;
  uint64_t local = 0;
  uint32_t rank = 0;
  uint32_t ranks = 1;
  uint32_t exited_ranks = 0;  // a bit for each
};

// Returns true if an access to `space` may reach `extent`. OpenCL passes a buffer for a __constant pointer,
// so any buffer may be read as constant memory.
constexpr bool is_in_space(const Extent& extent, ptx::Space space) {
  return space != ptx::Space::Const ||
         (extent.kind != Extent::Kind::Variable && extent.kind != Extent::Kind::Heap);
}

// Says why an access is not allowed. The caller must fill in the fault's lane.
// Requires: the access is not allowed.
Fault explain_access(const Launch& launch, const Attempt& attempt, BlockSizes sizes);

// Words the warning for an access that lands in `other`, though its origin leads elsewhere.
std::string describe_stray(const Launch& launch, const Attempt& attempt, const Extent& other);

}  // namespace kernspect::exec
