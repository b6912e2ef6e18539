#include <csignal>
#include <thread>

#include "base/text.hpp"
#include "cli/findings.hpp"
#include "cli/launcher.hpp"
#include "devices/open_device.hpp"
#include "report/execution_report.hpp"
#include "runtime/watcher.hpp"

namespace kernspect::cli {
namespace {

std::atomic<bool> interrupted = false;

// The first Ctrl-C stops the kernel with a report. A second one ends the program at once.
void catch_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
}

std::string device_name(const RunOptions& run) {
  if (!run.gpu) return run.device;
  if (run.device == "auto" || run.device == "cpu") return "cpu:" + *run.gpu;
  throw Error(ErrorCode::InvalidArgument, {},
              "--gpu runs the kernel on the CPU, so it cannot go with --device {}", printable(run.device));
}

// Every warning is added to `warnings`, so that the report of a failure has them too.
ExitCode launch_and_report(const Options& options, const KernelSlot& kernel, const Statistics& statistics,
                           Diagnostics& warnings) {
  warnings = kernel.current()->warnings;
  report_diagnostics({.diagnostics = warnings});
  Launcher launcher(options, kernel, warnings);
  // Only ending the process stops a kernel on a GPU.
  if (kernel.device()->traits().runs_on_host) catch_interrupt();
  launcher.run(interrupted, warnings);
  Json document = start_document("run", spelled_for_command_line(warnings));
  report_statistics(options, statistics, document);
  launcher.report(document);
  const std::optional<Execution>& execution = launcher.execution();
  if (execution) {
    finish_report(options.report, *execution);
    add_execution(*execution, document);
  }
  const Diagnostics mismatches = launcher.compare(document);
  for (const Diagnostic& mismatch : mismatches) print_diagnostic(mismatch);
  const Json failures = start_document("run", mismatches)["errors"];
  document["errors"].insert(document["errors"].end(), failures.begin(), failures.end());
  if (options.json) print_json(document);
  return !mismatches.empty() || (execution && execution->has(EntryList::Findings)) ? kRefused : kSuccess;
}

// Reports a launch that has failed, along with the findings that it had before that. Its heap does not count
// as leaked, since it had no time to free anything.
ExitCode report_checked_failure(const Options& options, Device& device, const Error& error,
                                const Diagnostics& warnings) {
  if (!options.report.is_wanted() || finding_of(error) == nullptr)
    return report_failure(options, error, warnings);
  const Execution execution = device.take_report(false);
  device.empty_heap();
  const ExitCode code = report_failure(options, error, warnings, [&execution](Json& document) {
    const Json errors = document["errors"];
    add_execution(execution, document);
    document["errors"] = errors;
  });
  finish_report(options.report, execution);
  return code;
}

std::shared_ptr<Device> open_for_run(const Options& options) {
  const std::string name = device_name(options.run);
  if (!options.report.is_wanted()) return open_device(name);
  std::vector<std::string> inputs;
  for (const std::vector<std::string>* values : {&options.run.arguments, &options.run.settings}) {
    for (const std::string& text : *values)
      std::ranges::move(files_in_value(text), std::back_inserter(inputs));
  }
  return open_checked_device(name, options.report.checks, prepare_report(options.report, std::move(inputs)));
}

// Runs the kernel again whenever its file changes, until Ctrl-C. A bad edit is reported, and does not end
// this.
void watch(const Options& options, const std::shared_ptr<DeviceHold>& device) {
  constexpr std::chrono::milliseconds kInterval{25};
  const auto statistics = std::make_shared<StatisticsCounter>();
  Watcher watcher(options.file, options.config, device, std::make_shared<ModuleCache>(), {}, statistics);
  // While this is held, an edit that deletes the kernel counts as a bad one.
  std::shared_ptr<KernelSlot> kernel;
  catch_interrupt();
  for (bool has_changed = true; !interrupted; std::this_thread::sleep_for(kInterval)) {
    for (const ReloadEvent& event : watcher.poll()) {
      if (event.error) {
        print_diagnostic(*event.error);
      } else {
        print_message(printable_lines(to_string(event)));
      }
      has_changed |= !event.error;
    }
    if (!std::exchange(has_changed, false)) continue;
    try {
      kernel = watcher.kernel("", options.kernel);
      Diagnostics warnings;
      launch_and_report(options, *kernel, statistics->total(), warnings);
    } catch (const Error& error) {
      print_diagnostic(error.diagnostic());
      if (options.report.is_wanted() && finding_of(error) != nullptr)
        finish_report(options.report, device->device()->take_report(false));
    }
    finish_output();
  }
}

}  // namespace

ExitCode run_command(const Options& options) {
  const auto device = std::make_shared<DeviceHold>(open_for_run(options));
  if (!device->device()->traits().runs_on_host && options.run.timeout_seconds > 0)
    print_warning("a kernel on a GPU cannot be stopped, so --timeout has no effect");
  if (options.run.watch) {
    watch(options, device);
    return kSuccess;
  }
  // A launch may last long enough for its file to be built again, which truncates it.
  Config config = config_for(options);
  config.map_files = false;
  const std::optional<Gpu> gpu = device->device()->demand().gpu;
  const auto binary = std::make_shared<OpenBinary>(
      kernspect::open_binary_or_source(options.file, config,
                                       gpu ? std::optional(Target{gpu->number}) : std::nullopt),
      std::make_shared<ModuleCache>());
  const std::shared_ptr<KernelSlot> kernel = binary->kernel(*device, options.kernel);
  Diagnostics warnings;
  try {
    return launch_and_report(options, *kernel, binary->binary().statistics(), warnings);
  } catch (const Error& error) {
    return report_checked_failure(options, *device->device(), error, warnings);
  }
}

}  // namespace kernspect::cli
