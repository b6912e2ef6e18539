#include "exec/grid/machine.hpp"

namespace kernspect::exec {

void Machine::start_block(uint64_t number) {
  block_.start(number);
  jit_.note_border();
  if (const std::optional<uint64_t>& seed = block_.launch.seed) {
    if (!warp_turns_) warp_turns_ = std::make_unique<WarpTurns>();
    warp_turns_->start_block(*seed, number);
  }
}

// Takes the running group through its operation, or through the regions that start there.
inline void Machine::step() {
  block_.memory.refresh();
  const uint32_t at = block_.scheduler.at();
  if (jit_.may_enter_at(at) && !block_.is_audited()) {
    const jit::Progress progress = jit_.run();
    if (progress == jit::Progress::Long) turns_ = 0;
    if (progress != jit::Progress::None) return;
  }
  const Transfer transfer = block_.program.ops[at].transfer;
  if (transfer != Transfer::Next && transfer != Transfer::Jump) jit_.note_border();
  block_.step();
}

RoundEnd Machine::run_round() try {
  if (block_.observer) return run_observed_round();
  Scheduler& scheduler = block_.scheduler;
  for (bool has_run = false;; has_run = true) {
    if (scheduler.pick()) {
      block_.blame(block_.program.ops[scheduler.at()]);
      if (!may_go_on()) return RoundEnd::Cancelled;
      do {
        step();
      } while (scheduler.advance());
    } else if (scheduler.is_finished()) {
      block_.finish();
      return RoundEnd::Finished;
    } else if (!block_.waits.release()) {
      return end_round(has_run);
    }
  }
} catch (const Fault& fault) {
  throw block_.report(fault);
}

// The groups that have yielded run again in the next round.
RoundEnd Machine::end_round(bool has_run) {
  return block_.scheduler.resume_yielded() || has_run ? RoundEnd::Paused : RoundEnd::Blocked;
}

KernelError Machine::report_deadlock() {
  block_.blame(block_.program.ops[block_.scheduler.waiting().front().at]);
  return block_.report(block_.waits.deadlock());
}

// Runs a round in the interpreter, and tells the observer. With a seed, warps take turns in a random order,
// except during an audit, which compares two rounds and so needs both in one order.
RoundEnd Machine::run_observed_round() {
  Scheduler& scheduler = block_.scheduler;
  if (scheduler.is_finished()) return RoundEnd::Finished;
  block_.observer->start_round();
  for (bool has_run = scheduler.pick();; has_run = true) {
    if (warp_turns_ && !block_.is_audited()) {
      while (const uint32_t operations = warp_turns_->next_turn(scheduler, block_.warps)) {
        if (!take_turn(operations)) return RoundEnd::Cancelled;
      }
    }
    while (scheduler.pick()) {
      if (!take_turn(UINT32_MAX)) return RoundEnd::Cancelled;
    }
    if (scheduler.is_finished()) {
      block_.finish();
      block_.observer->finish_block();
      return RoundEnd::Finished;
    }
    if (!block_.waits.release()) return end_round(has_run);
  }
}

// Interprets up to that many operations. Returns false if the launch is stopping.
bool Machine::take_turn(uint32_t operations) {
  Scheduler& scheduler = block_.scheduler;
  while (operations != 0 && scheduler.pick()) {
    block_.blame(block_.program.ops[scheduler.at()]);
    if (!may_go_on()) return false;
    do {
      block_.memory.refresh();
      block_.step_observed();
      --operations;
    } while (scheduler.advance() && operations != 0);
  }
  return true;
}

// Returns false if the launch is stopping, and throws if it is interrupted or out of time. Every jump ends a
// group's turn, so no kernel can run for long without coming here.
bool Machine::may_go_on() {
  constexpr uint32_t kTurnsPerCheck = 64;
  if (turns_++ % kTurnsPerCheck != 0) return true;
  Launch& launch = block_.launch;
  if (launch.is_stopping) return false;
  const LaunchControl& control = launch.control;
  if (control.should_stop && control.should_stop())
    throw Fault{std::nullopt, block_.scheduler.running().first(), "interrupted", ErrorCode::Interrupted};
  if (control.on_progress) control.on_progress(block_.number());
  launch.on_tick();
  jit_.review();
  if (control.timeout_seconds <= 0) return true;
  const double elapsed_ms = launch.stopwatch.milliseconds();
  if (launch.is_compiling || elapsed_ms - launch.compile_ms < control.timeout_seconds * 1000) return true;
  throw Fault{std::nullopt, block_.scheduler.running().first(),
              fmt::format("timeout: still running after {} s", control.timeout_seconds), ErrorCode::Timeout};
}

}  // namespace kernspect::exec
