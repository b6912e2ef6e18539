// Decides which warp of which block of a one-lane build runs next.
//
// A block normally runs to its end before the next one starts. If it waits for something that it cannot
// bring about itself, such as a later block's flag or a grid barrier, it stays resident while others start.
//
// A lane that spins on a lock holds back its whole warp, and with it the lane that has the lock. That hangs
// an AMD GPU. Here, once nothing in the whole launch can move, lanes that are stuck stop holding back the
// others. It is a last resort, because one lane often waits on a flag for its warp, which then must stay
// behind it.
#include "hip/device/fibers.hpp"

namespace kernspect::hip {
namespace {

constexpr uint32_t kPollsPerBlockTurn = 1024;
constexpr uint32_t kStuckRoundsBeforeGivingUp = 8;

Turn greater(Turn a, Turn b) {
  return a > b ? a : b;
}

void unpark(Block& block) {
  for (uint32_t warp = 0; warp < block.warp_count; ++warp) block.warps[warp].parked = 0;
  block.at_barrier = block.at_grid_barrier = 0;
  block.agreed = block.agreeing;
  block.agreeing = 0;
}

Turn run_block(Block& block, bool keeps_in_step) {
  current_worker().report->block = block.context.index;
  block.polls = 0;
  for (Turn result = Turn::Idle;;) {
    Turn round = Turn::Idle;
    for (uint32_t warp = 0; warp < block.warp_count; ++warp)
      round = greater(round, run_warp(block, warp, keeps_in_step));
    result = greater(result, round);
    if (block.alive == 0) return result;
    // Threads that have ended count as having arrived.
    if (block.at_barrier == block.alive) unpark(block);
    if (round != Turn::Moved || block.polls >= kPollsPerBlockTurn) return result;
  }
}

class ResidentBlocks {
 public:
  void run() {
    for (uint32_t stuck_rounds = 0;;) {
      const Turn round = run_round();
      if (!has_next_ && count_threads(&Block::alive) == 0) return;
      if (round == Turn::Idle) open_grid_barrier();
      stuck_rounds = round == Turn::Stuck ? stuck_rounds + 1 : 0;
      if (stuck_rounds == kStuckRoundsBeforeGivingUp) keeps_in_step_ = false;
    }
  }

 private:
  static Block& block_in(uint32_t slot) {
    return *reinterpret_cast<Block*>(block_area(slot) + current_launch().records_offset);
  }

  uint32_t count_threads(uint32_t Block::* counter) const {
    uint32_t count = 0;
    for (uint32_t slot = 0; slot < used_slots_; ++slot) count += block_in(slot).*counter;
    return count;
  }

  void begin_next_block(uint32_t slot) {
    begin_block(block_in(slot), slot, next_);
    has_next_ = advance_block(next_);
  }

  // A slot takes one block after another, until one of them has to wait.
  Turn run_slot(uint32_t slot) {
    Block& block = block_in(slot);
    Turn result = Turn::Idle;
    while (block.alive != 0) {
      result = greater(result, run_block(block, keeps_in_step_));
      if (block.alive != 0 || !has_next_) break;
      begin_next_block(slot);
    }
    return result;
  }

  Turn run_round() {
    Turn round = Turn::Idle;
    for (uint32_t slot = 0; slot < used_slots_; ++slot) round = greater(round, run_slot(slot));
    while (has_next_ && used_slots_ < current_launch().resident_blocks) {
      begin_next_block(used_slots_);
      round = greater(round, run_slot(used_slots_++));
    }
    return round;
  }

  // Requires: no thread can run.
  void open_grid_barrier() const {
    if (has_next_ || count_threads(&Block::at_grid_barrier) != count_threads(&Block::alive))
      fail(Status::Deadlock);
    for (uint32_t slot = 0; slot < used_slots_; ++slot) unpark(block_in(slot));
  }

  Index next_ = current_worker().report->block;
  bool has_next_ = true;
  uint32_t used_slots_ = 0;
  bool keeps_in_step_ = true;
};

}  // namespace

void run_fibers() {
  ResidentBlocks().run();
}

}  // namespace kernspect::hip
