// What the host and the device's runtime share. Every layout here is the same at both widths.
#pragma once

#include <stdint.h>

namespace kernspect::hip {

inline constexpr uint32_t kMostThreads = 1024;
inline constexpr uint32_t kDynamicSharedBytes = 65536;  // as in image.ld

// Vortex reports no faults, so a launch has succeeded only if the device says so.
enum class Status : uint32_t {
  Starting,
  Running,
  Done,
  OutputFull,  // the host takes the output and starts the image again, which then goes on
  Trapped,
  AssertionFailed,  // the last record of the output says which
  StackOverflow,
  Deadlock,
  WarpDiverged,
  LaneNotInMask,
};

// The argument buffer of vx_start.
struct LaunchBlock {
  uint64_t scheduler_stack = 0;  // its top; start.S reads this
  uint64_t entry = 0;
  uint64_t arguments = 0;
  uint64_t stacks = 0;  // one for each thread of a block
  uint64_t output = 0;
  uint32_t stack_size = 0;
  uint32_t output_capacity = 0;
  uint32_t output_size = 0;
  Status status = Status::Starting;
  uint32_t grid[3] = {};
  uint32_t block[3] = {};
};

// The output is a stream of records: a u32 count, and that many items, of which the first is a format.
// An item is a u32 PrintedKind, then a string and its NUL, or else a u64.

// The host sends these to the program that runs images under qemu, which answers each with a Reply.
enum class Order : uint32_t { Map, Run };

struct Command {
  Order order = Order::Map;
  uint32_t protection = 0;  // for mmap
  uint64_t address = 0;     // of the pages, or of the image
  uint64_t value = 0;       // their size, or the address of the LaunchBlock
};

struct Reply {
  uint32_t error = 0;   // from mmap
  uint32_t signal = 0;  // that ended the run
  uint64_t address = 0;
  uint64_t pc = 0;
};

// That program's file descriptors. The device's memory is a file, in which an address is an offset.
inline constexpr int kCommandSocket = 3;
inline constexpr int kMemoryFile = 4;

}  // namespace kernspect::hip
