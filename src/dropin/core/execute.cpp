#include "dropin/core/execute.hpp"

#include "dropin/core/checks.hpp"
#include "dropin/core/failure.hpp"
#include "dropin/core/gpu.hpp"
#include "dropin/core/kernel_family.hpp"
#include "dropin/core/reporter.hpp"
#include "dropin/core/transfer.hpp"

namespace kernspect::dropin {
namespace {

bool is_satisfied(const WordCommand& word, uint64_t seen) {
  const unsigned unused = 64 - 8 * word.size;
  switch (word.action) {
    // The comparison is cyclic, so that a counter may wrap round.
    case WordCommand::Action::AwaitAtLeast: return static_cast<int64_t>((seen - word.value) << unused) >= 0;
    case WordCommand::Action::AwaitEqual: return seen == word.value;
    case WordCommand::Action::AwaitAnd: return (seen & word.value) != 0;
    default: return ~(seen | word.value) << unused != 0;
  }
}

class Performer {
 public:
  explicit Performer(Context& context) : context_(context), gpu_(*started_gpu()) {}

  void operator()(const LaunchCommand& launch) const {
    const WorkScope work;
    run_kernel_family(gpu_, context_, launch);
  }

  void operator()(const CopyCommand& copy) const {
    const WorkScope work;
    perform_copy(gpu_.memory, copy);
  }

  void operator()(const SetCommand& set) const {
    const WorkScope work;
    perform_set(gpu_.memory, set);
  }

  void operator()(const FreeCommand& free) const {
    const WorkScope work;
    note_free(free);
    gpu_.memory.end_free(free.address);
  }

  // The program's objects may be gone once it has begun to exit.
  void operator()(const HostCommand& host) const {
    if (gpu_.is_exiting) return;
    reporter().flush_output();
    // The function may tell any thread of the host that the stream has come this far.
    if (exec::History* history = history_of_streams()) history->host_has_seen(Scheduler::running_clock());
    const Scheduler::Pause pause(gpu_.scheduler);
    if (host.callback != nullptr) {
      host.callback(host.stream, context_.fault, host.data);
    } else {
      host.function(host.data);
    }
  }

  void operator()(const AllocateCommand& allocation) const {
    if (gpu_.memory.bring_to_life(allocation.address)) return;
    refuse_access(FindingKind::Launch,
                  "a graph was launched again, but what it allocated before has not been freed",
                  allocation.address);
  }

  void operator()(const WordCommand& word) const {
    const bool writes = word.action == WordCommand::Action::Write;
    const HeldBytes held = word.outside ? HeldBytes{nullptr, reinterpret_cast<uint8_t*>(word.address)}
                                        : gpu_.memory.hold(word.address, word.size, writes, "a stream uses");
    if (exec::History* history = history_of_streams()) history->give_up();
    if (writes && held.allocation) exec::mark_defined(*held.allocation, word.address, word.size);
    if (word.size == sizeof(uint32_t)) {
      use_word(word, *reinterpret_cast<uint32_t*>(held.bytes));
    } else {
      use_word(word, *reinterpret_cast<uint64_t*>(held.bytes));
    }
  }

  // Only a conditional node comes here, since which of its graphs run is known only now.
  void operator()(const NestedCommand& nested) const {
    const Scheduler::Pause pause(gpu_.scheduler);
    do {
      const uint32_t value = nested.condition->value;
      const size_t chosen = nested.type == ConditionalType::Switch ? value : value != 0 ? 0 : 1;
      if (chosen >= nested.plans.size()) return;
      gpu_.scheduler.wait(submit_plan(context_, *nested.plans[chosen], nullptr));
    } while (nested.type == ConditionalType::While && context_.fault == Status::Success);
  }

  // These are only edges between tasks.
  void operator()(const NoCommand&) const {}
  void operator()(const RecordCommand&) const {}
  void operator()(const WaitCommand&) const {}

 private:
  template <class Word>
  void use_word(const WordCommand& word, Word& place) const {
    constexpr std::chrono::microseconds kRest{100};
    const std::atomic_ref shared(place);
    if (word.action == WordCommand::Action::Write) return shared.store(static_cast<Word>(word.value));
    const Scheduler::Pause pause(gpu_.scheduler);
    while (!is_satisfied(word, shared.load()) && context_.fault == Status::Success)
      std::this_thread::sleep_for(kRest);
  }

  Context& context_;
  SimulatedGpu& gpu_;
};

bool survives_a_fault(const Command& command) {
  const auto* host = std::get_if<HostCommand>(&command);
  const auto* word = std::get_if<WordCommand>(&command);
  // Another process may be waiting for an event.
  const bool is_shared_record =
      word != nullptr && word->outside && word->action == WordCommand::Action::Write;
  return (host != nullptr && host->callback != nullptr) || is_shared_record;
}

TaskPtr submit_step(Context& context, const Plan::Step& step, std::vector<TaskPtr>& after) {
  Scheduler& scheduler = started_gpu()->scheduler;
  const Command& command = *step.command;
  if (!step.is_enabled) return scheduler.submit(nullptr, after);
  if (const auto* wait = std::get_if<WaitCommand>(&command)) after.push_back(wait->event->recorded);
  if (const auto* nested = std::get_if<NestedCommand>(&command); nested != nullptr && !nested->condition)
    return submit_plan(context, *nested->plans.front(), scheduler.submit(nullptr, after));
  TaskPtr task = submit_command(context, step.command, after);
  if (const auto* record = std::get_if<RecordCommand>(&command)) {
    record->event->recorded = task;
    record->event->capture = nullptr;
  }
  return task;
}

}  // namespace

void execute(Context& context, const Command& command) {
  if (context.fault != Status::Success && !survives_a_fault(command)) return;
  try {
    std::visit(Performer(context), command);
  } catch (...) {
    Status none = Status::Success;
    // The finding comes first, since the program may end as soon as it sees the fault.
    context.fault.compare_exchange_strong(none, report_failed_command());
  }
}

TaskPtr submit_command(Context& context, CommandPtr command, std::span<const TaskPtr> after) {
  const NodeType type = type_of(*command);
  Scheduler& scheduler = started_gpu()->scheduler;
  if (type == NodeType::Empty || type == NodeType::EventRecord || type == NodeType::WaitEvent)
    return scheduler.submit(nullptr, after);
  return scheduler.submit([&context, command = std::move(command)] { execute(context, *command); }, after);
}

TaskPtr submit_plan(Context& context, const Plan& plan, const TaskPtr& first) {
  std::vector<TaskPtr> tasks;
  std::vector<TaskPtr> after;
  for (const Plan::Step& step : plan.steps) {
    after.assign(step.after.empty() ? 1 : 0, first);
    for (const uint32_t earlier : step.after) after.push_back(tasks[earlier]);
    tasks.push_back(submit_step(context, step, after));
  }
  tasks.push_back(first);
  return started_gpu()->scheduler.submit(nullptr, tasks);
}

}  // namespace kernspect::dropin
