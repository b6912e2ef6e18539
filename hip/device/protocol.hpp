// What the host, the compiler's passes and the device's runtime share. Every layout here is the same at both
// widths.
//
// A launch is carried out by workers. A worker is one hardware warp of Vortex, or the whole of qemu, and it
// takes whole blocks, so that a block's barriers and shared memory never involve another worker. The host
// gives each worker an area of memory:
//
//   Worker | the worker's context | output | an area for each resident block | the worker's own stacks
//
// A block is resident from when it starts until it ends. Its area holds:
//
//   shared memory | records of the block and its threads | each thread's stack, or its saved values
#pragma once

#include <stdint.h>

namespace kernspect::hip {

inline constexpr uint32_t kMostThreads = 1024;
inline constexpr uint32_t kMostLanes = 32;
inline constexpr uint32_t kDynamicSharedBytes = 65536;

// Another runtime's argument buffer starts with the size of the grid, which is never as large as this.
inline constexpr uint32_t kLaunchMagic = 0xcb5e0002;

// The room that the host leaves for the device's own records.
inline constexpr uint32_t kWorkerRecordBytes = 2048;
inline constexpr uint32_t kBlockRecordBytes = 512;
inline constexpr uint32_t kThreadRecordBytes = 96;

// The stack of one lane of a lanes build, which holds only spilled registers and the frames of libraries.
// It is an odd number of cache lines, so that the tops of the stacks do not compete for one set.
inline constexpr uint32_t kLaneStackBytes = 8192 + 64;

// The top of a worker's area, on which it starts before it switches to a stack that lasts.
inline constexpr uint32_t kEntryStackBytes = 512;

struct Index {
  uint32_t x, y, z;
};

// What a kernel may do, through any function that it can reach.
enum KernelTrait : uint32_t {
  // It has a barrier or a step, so each thread needs a state of its own.
  kThreadsMeet = 1,
  // It needs atomics that work between workers.
  kUsesAtomics = 2,
  // It has a loop that waits on memory, or a grid barrier.
  kWaitsForOthers = 4,
  kUsesHeap = 8,
  kHasDynamicShared = 16,
  // It has a shuffle or a vote.
  kExchangesValues = 32,
  // It needs further steps if two of its pointers are equal, or if they lie apart in one buffer.
  kStepsIfEqual = 64,
  kStepsIfShifted = 128,
  // It reads only threadIdx.x, and needs them if a warp spans several rows of its block.
  kStepsIfRows = 256,
};

// The passes write one of these into the image for each build of a kernel. The addresses of the build's code
// follow it: the entry of a one-lane build, or the segments of a lanes build.
struct BuildFacts {
  uint32_t traits = 0;
  uint32_t shared_bytes = 0;  // Dynamic shared memory starts after these.
  uint32_t shared_alignment = 0;
  uint32_t saved_bytes = 0;    // A lanes build saves this much of each thread between segments.
  uint32_t private_bytes = 0;  // A lanes build needs this much for each thread's arrays.
  uint32_t segment_count = 0;  // This is 0 in a one-lane build.
};

// The symbols of the facts, before the kernel's own symbol.
inline constexpr char kOneLanePrefix[] = "__kernspect_one_lane_";
inline constexpr char kLanesPrefix[] = "__kernspect_all_lanes_";

// Vortex reports no faults, so a launch has succeeded only if every worker says so.
enum class Status : uint32_t {
  Starting,
  Running,
  Done,
  OutputFull,  // The host takes the output and starts the image again, which then goes on.
  Trapped,
  AssertionFailed,  // The last record of the output says which.
  StackOverflow,
  Deadlock,
  LaneNotInMask,
  BadFree,
};

inline constexpr uint32_t kUnknownThread = UINT32_MAX;

// The start of a worker's area. The host fills it in before a launch, and reads it afterwards.
struct Worker {
  Status status = Status::Starting;
  uint32_t output_size = 0;
  Index block = {};  // The host names the first block, and the device the one that is running.
  uint32_t thread = kUnknownThread;  // The number of the thread that is running, where that is known.

  // Threads that never meet need not stay together, so workers may share a block if there are too few.
  uint32_t first_thread = 0;
  uint32_t end_thread = 0;
};

// The argument buffer of vx_start. start.S reads the members up to `local_bytes`.
struct LaunchBlock {
  uint32_t magic = kLaunchMagic;
  uint32_t worker_count = 0;
  uint64_t workers = 0;  // The address of the first worker's area.
  uint64_t worker_bytes = 0;
  uint32_t lane_mask = 1;
  uint32_t local_bytes = 0;  // Each warp's share of local memory, or 0 if shared memory does not fit there.

  uint64_t build = 0;  // The address of a BuildFacts.
  uint64_t arguments = 0;
  uint64_t indices = 0;  // The address of an Index for each thread of a block.
  uint64_t heap = 0;
  Index grid = {};
  Index block = {};
  uint32_t thread_count = 0;
  uint32_t lane_count = 1;
  uint32_t block_step = 1;  // A worker's next block is this many after its last.
  uint32_t resident_blocks = 1;
  uint32_t stack_size = 0;
  uint32_t output_capacity = 0;
  uint32_t traits = 0;  // Those of the build, as they apply to this launch.
  uint32_t takes_further_steps = 0;

  uint64_t blocks_offset = 0;  // From the start of a worker's area.
  uint64_t block_bytes = 0;
  uint64_t records_offset = 0;  // From the start of a block's area, as is the next.
  uint64_t stacks_offset = 0;
  uint32_t thread_bytes = 0;
  uint32_t lock = 0;
};

// Arrays with an element for each thread have this many, so that the last warp, and the last group of lanes,
// can read theirs whole.
constexpr uint32_t padded_thread_count(uint32_t threads) {
  return (threads + 2 * kMostLanes - 1) / kMostLanes * kMostLanes;
}

// Between its segments, a thread of a lanes build has a state. That is the number of the segment at which it
// goes on, with kAfterBarrier if it waits for its whole block first, or else kEnded.
inline constexpr uint32_t kAfterBarrier = 1U << 10;
inline constexpr uint32_t kEnded = UINT32_MAX;

// The values that this many threads save are interleaved, so that a group of lanes writes one cache line.
inline constexpr uint32_t kInterleavedThreads = 16;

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
