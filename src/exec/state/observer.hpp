// How a checker watches a launch. The executor tells it what happens, and knows none of its rules.
//
// A watched launch is interpreted, on one host thread. So an observer needs no locks, it hears of events in
// the order in which they happen, and it can read a block's registers and memory as they are at that moment.
#pragma once

#include <memory>
#include <span>

#include "exec/ir/mask.hpp"
#include "exec/ir/program.hpp"
#include "exec/state/cluster.hpp"

namespace kernspect::exec {

class Block;

// The lanes of one warp that have come to a barrier or a collective through one operation.
struct Party {
  const Op* op = nullptr;
  uint32_t lanes = 0;
};

// Some bytes that an operation reaches all at once. In tensor memory they are numbered as by tensor_byte().
struct Range {
  enum class Memory : uint8_t { Shared, Global, Tensor };

  Memory memory = Memory::Shared;
  const Block* owner = nullptr;  // null in global memory
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t warps = 0;  // of a warpgroup, each of which makes the access; 0 if the one lane does
};

// Numbers the bytes of tensor memory for the checks. Nothing reaches fewer than 16 lanes of a column, so
// those count as one word.
constexpr uint64_t tensor_byte(uint32_t lane, uint32_t column) {
  return (uint64_t{lane} / 16 * 512 + column) * sizeof(uint32_t);
}

// What one lane has done to memory with an operation whose addresses are not simply in its registers: a bulk
// or tensor copy, a product of matrices in shared memory, or any use of tensor memory.
struct BulkAccess {
  const Op* op = nullptr;
  uint32_t lane = 0;
  std::vector<Range> reads = {};
  std::vector<Range> writes = {};
  bool is_copy = false;  // Each write then has its own read, which is empty where it only fills.
  std::optional<Range> tensor_map = {};     // that it reads, unless that is among the kernel's parameters
  std::optional<SharedPlace> barrier = {};  // that it is about to signal
};

// Each Block object has one observer, which therefore sees every block of the grid that runs in that object.
class BlockObserver {
 public:
  virtual ~BlockObserver() = default;

  virtual void start_block() = 0;
  virtual void finish_block() = 0;

  // Comes before each round, since other blocks may have run since the last.
  virtual void start_round() = 0;

  // These surround each operation. `running` includes the lanes whose guard is false. after() is called only
  // if some lane was active.
  virtual void before(const Op& op, const Mask& running) = 0;
  virtual void after(const Op& op) = 0;

  // A collective is about to give its results. That is not told for a whole warp that comes together, since
  // such a warp never waits, and `before` shows it.
  virtual void meet(uint32_t warp, std::span<const Party> parties) = 0;

  // The whole block has come to the barrier `op` together, and goes on at once.
  virtual void pass_together(const Op& op) = 0;

  // At any other barrier, each warp arrives once all its lanes are there, and `warps` go on when it is full.
  virtual void arrive(uint32_t barrier, uint32_t warp, std::span<const Party> parties) = 0;
  virtual void pass(uint32_t barrier, uint32_t warps) = 0;

  // This comes once the access has been made, and has not faulted.
  virtual void access_in_bulk(const BulkAccess& access) = 0;
  // The mbarrier at that offset of this block has completed a phase, perhaps through another block's doing.
  virtual void complete_phase(uint32_t offset) = 0;
  // The cluster's barrier has completed a phase. Only the cluster's first block is told.
  virtual void complete_cluster_barrier() = 0;

  // These lanes go on from the cluster's barrier.
  virtual void pass_cluster_barrier(const Mask& lanes) = 0;

  // CUDA's runtime writes to a generic address for a lane that has called it.
  virtual void write_for(uint32_t lane, uint64_t address, uint64_t size) = 0;
};

class LaunchObserver {
 public:
  virtual ~LaunchObserver() = default;

  virtual std::unique_ptr<BlockObserver> watch(Block& block) = 0;
};

}  // namespace kernspect::exec
