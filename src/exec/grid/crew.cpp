#include "exec/grid/crew.hpp"
#include <algorithm>

#include "base/text.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {

std::string describe(const Block::Poller& poller) {
  return fmt::format("{} from ({}) of block ({}) on line {}", count_of(poller.lanes, "thread"),
                     to_string(poller.place.thread), to_string(poller.place.block), poller.place.ptx_line);
}

Crew::Crew(Launch& launch, const Actions& actions, jit::CompiledKernel* compiled) : launch_(launch) {
  for (uint64_t rank = 0; rank < launch.shape.cluster.value_or(Dim3{}).volume(); ++rank)
    machines_.push_back(std::make_unique<Machine>(launch, actions, cluster_, compiled));
}

void Crew::start(uint64_t number) {
  number_ = number;
  last_round_ = {};
  polling_rounds_ = 0;
  cluster_.start();
  if (machines_.size() == 1) return machines_.front()->start_block(number);
  const Dim3 grid = launch_.shape.grid;
  for (uint32_t rank = 0; rank < machines_.size(); ++rank) {
    const Dim3 index = block_in_cluster(launch_.shape, number, rank);
    machines_[rank]->start_block(index.x + grid.x * (index.y + uint64_t{grid.y} * index.z));
  }
}

Pause Crew::resume() {
  while (true) {
    if (const std::optional<Pause> pause = run_round()) return *pause;
    if (!should_give_way()) continue;
    // No other cluster can complete an mbarrier, so a wait for one need not be parked to be judged.
    if (launch_.program.has_mbarriers && last_round_.seen == 0 && audit() == Outlook::Stuck)
      throw report_stuck();
    return Pause::Polling;
  }
}

// Runs one round of each block that has not finished. Returns nothing if the cluster can go on. A seed
// decides which block goes first.
std::optional<Pause> Crew::run_round() {
  Machine* blocked = nullptr;
  bool has_moved = false;
  bool is_finished = true;
  size_t rank = launch_.seed ? *launch_.seed % machines_.size() : 0;
  for (size_t turn = 0; turn < machines_.size(); ++turn, rank = rank + 1 == machines_.size() ? 0 : rank + 1) {
    Machine& machine = *machines_[rank];
    if (machine.block().scheduler.is_finished()) continue;
    const RoundEnd end = machine.run_round();
    if (end == RoundEnd::Cancelled) return Pause::Cancelled;
    if (end == RoundEnd::Blocked && blocked == nullptr) blocked = &machine;
    has_moved |= end != RoundEnd::Blocked;
    is_finished &= end == RoundEnd::Finished;
  }
  if (blocked != nullptr && !has_moved) throw blocked->report_deadlock();
  return is_finished ? std::optional(Pause::Finished) : std::nullopt;
}

// Returns true if the cluster should be parked, so that others can run. One that sees the same values at the
// same addresses in two rounds running is most likely waiting. Parking costs another crew, so any other
// cluster that polls gets many more rounds. It may still be waiting, and counting its tries or reading a
// clock as it does.
bool Crew::should_give_way() {
  constexpr uint32_t kPatience = 1024;
  Scheduler::Round round;
  for (const auto& machine : machines_) {
    const Scheduler::Round own = machine->block().scheduler.end_round();
    round = {round.has_polled || own.has_polled, round.has_long_loop || own.has_long_loop,
             round.seen * 31 + own.seen};
  }
  const bool sees_nothing_new =
      std::exchange(last_round_, round) == round && round.seen != 0 && !round.has_long_loop;
  if (!round.has_polled || (!sees_nothing_new && ++polling_rounds_ < kPatience)) return false;
  polling_rounds_ = 0;
  return true;
}

Digest Crew::digest_of_state() {
  Digest all;
  for (const auto& machine : machines_) all = combine(all, machine->block().digest_of_state());
  return all;
}

// The first round settles the registers, since compiled code leaves dead ones unwritten. Its writes count
// too, because they may free a cluster that was audited before this one.
Outlook Crew::audit() {
  for (const auto& machine : machines_) machine->block().start_audit();
  bool goes_on = !run_round();
  const Digest before = digest_of_state();
  goes_on = goes_on && !run_round();
  bool has_poller = false;
  bool needs_others = false;
  for (const auto& machine : machines_) {
    Block& block = machine->block();
    const BlockMemory::Footprint footprint = block.end_audit();
    block.scheduler.end_round();
    goes_on &= !footprint.has_changed_memory;
    has_poller |= block.has_poller();
    needs_others |= footprint.has_used_allocations;
  }
  if (!goes_on || !has_poller || digest_of_state() != before) return Outlook::Unknown;
  return needs_others ? Outlook::NeedsOthers : Outlook::Stuck;
}

const Block& Crew::polling_block() const {
  return (*std::ranges::find_if(machines_, [](const auto& each) { return each->block().has_poller(); }))
      ->block();
}

// A barrier whose bytes do not add up is most likely the cause, and the others only wait for its threads.
KernelError Crew::report_stuck() const {
  constexpr size_t kMostNamed = 4;
  std::vector<std::pair<uint32_t, const Block::VainWait*>> waits;
  for (const auto& machine : machines_) {
    for (const auto& [offset, wait] : machine->block().vain_waits()) waits.emplace_back(offset, &wait);
  }
  const Block& block = polling_block();
  if (waits.empty()) {
    return block.report_poller(
        FindingKind::Deadlock,
        "deadlock: no thread will change the shared memory that these wait for: " + describe(block.poller()),
        {});
  }
  std::ranges::stable_partition(waits, [](const auto& each) { return each.second->barrier.bytes != 0; });
  waits.resize(std::min(waits.size(), kMostNamed));
  Finding finding{.kind = FindingKind::Deadlock};
  std::vector<std::string> parts;
  for (const auto& [offset, wait] : waits) {
    parts.push_back(fmt::format("block ({}) waits for the mbarrier at byte {} of shared memory, which {}",
                                to_string(wait->place.block), offset, describe_wait(wait->barrier)));
    finding.places.push_back(wait->place);
  }
  finding.message = "deadlock: " + join(parts, "; ");
  if (waits.front().second->barrier.bytes != 0) {
    finding.advice =
        "expect_tx must announce exactly the bytes of the phase's copies; a tensor copy counts its whole "
        "box, also "
        "where that lies outside the tensor";
  }
  return block.report_at(*waits.front().second->op, std::move(finding));
}

}  // namespace kernspect::exec
