#include "dropin/core/kernel_family.hpp"

#include <algorithm>

#include "dropin/core/checks.hpp"
#include "dropin/core/device_calls.hpp"
#include "dropin/core/reporter.hpp"
#include "dropin/core/transfer.hpp"

namespace kernspect::dropin {
namespace {

// Tells `exec` which kernel is running, and how far it has come.
class Progress {
 public:
  explicit Progress(const LaunchCommand& launch) : header_(reporter().header()) {
    const std::string& name = launch.function->kernel.display_name();
    for (size_t i = 0; i < header_.kernel.size(); ++i)
      header_.kernel[i].store(i < name.size() ? name[i] : '\0', std::memory_order_relaxed);
    note_block(0);
    header_.blocks.store(launch.shape.grid.volume(), std::memory_order_relaxed);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { header_.blocks.store(0, std::memory_order_relaxed); }

  // Workers share this line of the cache, so they write it only for each hundredth of the grid.
  void note_block(uint64_t block) const {
    const uint64_t step = header_.blocks.load(std::memory_order_relaxed) / 100;
    if (block == 0 || block > header_.block.load(std::memory_order_relaxed) + step)
      header_.block.store(block, std::memory_order_relaxed);
  }

 private:
  JournalHeader& header_;
};

// Returns what the kernel has asked for.
std::vector<Command> run_kernel(SimulatedGpu& gpu, Context& context, const LaunchCommand& launch) {
  const Kernel& kernel = launch.function->kernel;
  const Progress progress(launch);
  DeviceCalls calls(gpu, launch);
  const auto warn = [](const Diagnostic& problem) {
    reporter().report(warning(problem.message, problem.code));
  };
  launch.instance->module->launch(kernel, launch.shape, launch.arguments,
                                  {.should_stop = [&context] { return context.fault != Status::Success; },
                                   .print = [](std::string_view text) { reporter().hold_output(text); },
                                   .warn = warn,
                                   .device_runtime = &calls,
                                   .on_progress = [&progress](uint64_t block) { progress.note_block(block); },
                                   .work = WorkScope::current()});
  return calls.take_commands();
}

}  // namespace

// This uses a stack and not recursion, since a kernel may launch itself again for as long as it likes.
void run_kernel_family(SimulatedGpu& gpu, Context& context, const LaunchCommand& launch) {
  std::vector<Command> pending = run_kernel(gpu, context, launch);
  std::ranges::reverse(pending);
  if (!pending.empty() && history_of_streams() != nullptr) gpu.checker->note(Caveat::ChildLaunches);
  while (!pending.empty() && context.fault == Status::Success) {
    const Command next = std::move(pending.back());
    pending.pop_back();
    if (const auto* copy = std::get_if<CopyCommand>(&next)) {
      perform_copy(gpu.memory, *copy);
    } else if (const auto* set = std::get_if<SetCommand>(&next)) {
      perform_set(gpu.memory, *set);
    } else {
      std::vector<Command> children = run_kernel(gpu, context, std::get<LaunchCommand>(next));
      std::move(children.rbegin(), children.rend(), std::back_inserter(pending));
    }
  }
}

}  // namespace kernspect::dropin
