#include "exec/grid/machine.hpp"

namespace kernspect::exec {

void Machine::start_block(uint64_t number) {
  block_.start(number);
  last_round_ = {};
  polling_rounds_ = 0;
  jit_.note_border();
  if (const std::optional<uint64_t>& seed = block_.launch.seed) {
    if (!warp_turns_) warp_turns_ = std::make_unique<WarpTurns>();
    warp_turns_->start_block(*seed, number);
  }
}

Pause Machine::resume() {
  while (true) {
    if (const std::optional<Pause> pause = run_round()) return *pause;
    if (should_give_way()) return Pause::Polling;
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

// Gives nothing if the round has ended with every group waiting or yielding, and the block can go on.
std::optional<Pause> Machine::run_round() try {
  if (block_.observer) return run_observed_round();
  Scheduler& scheduler = block_.scheduler;
  while (true) {
    if (scheduler.pick()) {
      block_.blame(block_.program.ops[scheduler.at()]);
      if (!may_go_on()) return Pause::Cancelled;
      do {
        step();
      } while (scheduler.advance());
    } else if (scheduler.is_finished()) {
      return Pause::Finished;
    } else if (!release_waits()) {
      return std::nullopt;
    }
  }
} catch (const Fault& fault) {
  throw block_.report(fault);
}

// For when no group can run. It gives false if the round is over, and then the groups that yielded go on.
bool Machine::release_waits() {
  if (block_.waits.release()) return true;
  if (block_.scheduler.resume_yielded()) return false;
  block_.blame(block_.program.ops[block_.scheduler.waiting().front().at]);
  throw block_.waits.deadlock();
}

// An audit compares two rounds, so it needs both in one order.
std::optional<Pause> Machine::run_observed_round() {
  Scheduler& scheduler = block_.scheduler;
  if (scheduler.is_finished()) return Pause::Finished;
  block_.observer->start_round();
  do {
    if (warp_turns_ && !block_.is_audited()) {
      while (const uint32_t operations = warp_turns_->next_turn(scheduler, block_.warps)) {
        if (!take_turn(operations)) return Pause::Cancelled;
      }
    }
    while (scheduler.pick()) {
      if (!take_turn(UINT32_MAX)) return Pause::Cancelled;
    }
    if (scheduler.is_finished()) {
      block_.observer->finish_block();
      return Pause::Finished;
    }
  } while (release_waits());
  return std::nullopt;
}

// Gives false if the launch is stopping.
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

// A block that sees the same values at the same addresses twice running is most likely waiting. Giving way
// costs another machine, so any other that polls goes on for much longer. It may still be waiting, and
// counting its tries or reading a clock as it does.
bool Machine::should_give_way() {
  constexpr uint32_t kPatience = 1024;
  const Scheduler::Round round = block_.scheduler.end_round();
  const bool sees_nothing_new =
      std::exchange(last_round_, round) == round && round.seen != 0 && !round.has_long_loop;
  if (!round.has_polled || (!sees_nothing_new && ++polling_rounds_ < kPatience)) return false;
  polling_rounds_ = 0;
  return true;
}

// The first round settles the registers, since compiled code leaves dead ones unwritten. Its writes count
// too, because they may free a block that was audited before this one.
Outlook Machine::audit() {
  block_.start_audit();
  bool goes_on = !run_round();
  const Digest before = block_.digest_of_state();
  goes_on = goes_on && !run_round();
  const BlockMemory::Footprint footprint = block_.end_audit();
  block_.scheduler.end_round();
  if (!goes_on || !block_.has_poller() || footprint.has_changed_memory || block_.digest_of_state() != before)
    return Outlook::Unknown;
  return footprint.has_used_allocations ? Outlook::NeedsOthers : Outlook::Stuck;
}

// Every jump ends a group's turn, so no kernel can run for long without coming here.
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
