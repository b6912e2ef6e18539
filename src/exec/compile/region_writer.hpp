// Writes the function for one region. It takes each vector of lanes in turn through the whole region.
//
// Lanes that part at a branch are handled as the scheduler does it: the lowest block that has lanes runs
// first. Each block has a mask of the lanes that wait for it, and is skipped if that is empty:
//
//   0: @p bra 2    waiting[2] = lanes & p;  waiting[1] = lanes & ~p
//   1: add         if waiting[1]: add for those lanes;  waiting[2] |= waiting[1]
//   2: st          if waiting[2]: store for those lanes
//
// The blocks at which lanes may be waiting while a block runs are its frontier; above, block 1 has {2}. Only
// the rows that are live in the frontier need blending, and only those blocks are tested afterwards. A branch
// on a uniform value adds nothing to a frontier, so uniform code comes out as plain branches.
#pragma once

#include "exec/compile/region.hpp"

namespace kernspect::jit {

// What running a region's earlier code has shown.
struct Experience {
  std::set<uint32_t> doubted = {};  // rows whose guessed shapes have proved wrong
  bool is_sparse = false;           // So few lanes run together that each had better run alone.
};

// Returns the text of an LLVM module with one function, of the type RegionCode.
std::string write_region(Plan& plan, Region region, const Experience& experience);

}  // namespace kernspect::jit
