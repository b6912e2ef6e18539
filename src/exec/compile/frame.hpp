// What compiled code and its caller pass to each other.
#pragma once

#include "exec/state/block_memory.hpp"

namespace kernspect::jit {

inline constexpr uint32_t kLargestAccess = 32;  // bytes, for one lane

// Why lanes have left a region.
enum class Leaving : uint32_t {
  Jump,        // They go on at an operation outside it.
  Finish,      // They have left the kernel.
  Polling,     // They go round a loop that reads the same places again and again.
  LongLoop,    // They have spent their budget in a loop.
  WrongGuess,  // They never ran, since a row does not have the shape that was guessed.
};

struct Way {
  Leaving why = Leaving::Jump;
  uint32_t op = 0;  // where they go on, or for WrongGuess the row

  bool operator==(const Way&) const = default;
};

// Some lanes of one vector that have left a region together.
struct Departure {
  Way way;
  uint32_t first_lane = 0;
  uint32_t lanes = 0;  // counted from there
};

// The part of a window that holds whole, aligned elements of one access's size.
struct Elements {
  uint64_t start = 0;
  uint64_t count = 0;
  uint8_t* host = nullptr;
};

struct alignas(exec::kCacheLineBytes) Frame {
  // For accesses that go lane by lane.
  std::array<uint8_t, size_t{exec::kWarpSize} * kLargestAccess> values;
  std::array<std::array<uint64_t, exec::kWarpSize>, 2> offsets;

  uint8_t* rows;
  const Elements* windows;  // by origin
  exec::Window shared;
  uint8_t* local;     // the local memory of lane 0
  exec::Mask* alive;  // the lanes that have not left the kernel

  // Interprets the operations from `first` up to `end` for `lanes`, which are counted from `first_lane`. If
  // that faults the result is not zero, and compiled code must return at once. No exception crosses it.
  uint32_t (*interpret)(Frame* frame, uint32_t first, uint32_t end, uint32_t first_lane, uint32_t lanes);
  void* runner;

  Way first_way;  // that lanes took
  int64_t waste;  // the operations that running each lane alone would have saved
  uint64_t has_polled;
  uint64_t seen;  // a digest of what was polled outside shared memory
};

// A compiled region. It takes those of `lanes` below `end` through the region, a vector at a time. Mostly
// they all leave it by Frame::first_way, so only the others get a departure. It returns the end of the
// departures that it wrote, or null after a fault.
using RegionCode = Departure* (*)(Frame* frame, const exec::Mask* lanes, uint32_t end, Departure* departures);

}  // namespace kernspect::jit
