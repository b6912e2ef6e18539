// What compiled code and its caller pass to each other.
#pragma once

#include "exec/state/block_memory.hpp"

namespace kernspect::jit {

inline constexpr uint32_t kLargestAccess = 32;  // bytes, for one lane

// Why compiled code stopped early.
enum class Stop : uint32_t {
  OutsideWindow,  // an access is not within the window that was kept for it
  WrongGuess,     // addresses do not lie as the plan guessed
  RareValue,      // only the interpreter is sure to give this result's bits
};

struct alignas(exec::kCacheLineBytes) Frame {
  // For accesses that go lane by lane.
  std::array<uint8_t, size_t{exec::kWarpSize} * kLargestAccess> values;
  std::array<uint64_t, exec::kWarpSize> offsets;

  Stop stop;
  uint32_t access;   // for OutsideWindow, its number in the segment
  uint64_t address;  // and the address of its first lane
  uint8_t* local;    // the local memory of lane 0
  uint64_t has_polled;
  uint64_t seen;  // a digest of the addresses and values that were polled outside shared memory
};

// Runs a segment for those of `lanes` from `first` up to `end`, a vector at a time. It returns `end`, or the
// start of a vector that it could not do. Nothing has changed for that one or any after it.
using SegmentCode = uint32_t (*)(uint8_t* rows, const exec::Mask* lanes, const exec::Window* windows,
                                 Frame* frame, uint32_t first, uint32_t end);

}  // namespace kernspect::jit
