#include "runtime/timing.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"

namespace kernspect {

Timing time_launch(CheckedLaunch& launch, LaunchControl control, uint32_t repeat,
                   std::span<const VariableValue> settings, const std::function<void()>& after_first) {
  Timing timing;
  JitActivity jit;
  control.jit = &jit;
  std::vector<double> times;
  for (bool is_first = true; times.size() < std::max(repeat, 1U); is_first = false) {
    launch.start_afresh(settings);
    const Stopwatch stopwatch;
    launch.run(control);
    times.push_back(stopwatch.milliseconds());
    if (is_first) after_first();
    timing.jit += jit;
    // The warm-up lasts until the JIT has no more to compile.
    if (repeat != 0 && (is_first || jit.compiled + jit.from_cache != 0)) times.clear();
    control.uses = nullptr;
    control.print = [](std::string_view) {};
    control.warn = [](const Diagnostic&) {};
  }
  std::ranges::sort(times);
  timing.median_ms = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  return timing;
}

}  // namespace kernspect
