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

// Of the memory that the block and the thread have to themselves.
struct BlockSizes {
  uint64_t shared = 0;
  uint64_t local = 0;
  // And of its cluster.
  uint32_t rank = 0;
  uint32_t ranks = 1;
  uint32_t exited_ranks = 0;  // a bit for each
};

// OpenCL passes a buffer for a __constant pointer, so any buffer may be read as constant memory.
constexpr bool is_in_space(const Extent& extent, ptx::Space space) {
  return space != ptx::Space::Const ||
         (extent.kind != Extent::Kind::Variable && extent.kind != Extent::Kind::Heap);
}

// The result names no lane. Requires: the access is not allowed.
Fault explain_access(const Launch& launch, const Attempt& attempt, BlockSizes sizes);

// For an access that lands in `other`, though its origin leads elsewhere.
std::string describe_stray(const Launch& launch, const Attempt& attempt, const Extent& other);

}  // namespace kernspect::exec
