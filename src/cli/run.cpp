#include <csignal>
#include <thread>

#include "base/text.hpp"
#include "cli/launcher.hpp"
#include "devices/open_device.hpp"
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
void launch_and_report(const Options& options, const KernelSlot& kernel, const Statistics& statistics,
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
  if (options.json) print_json(document);
}

// Until Ctrl-C. Nothing that an edit does ends it.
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
    }
    finish_output();
  }
}

}  // namespace

ExitCode run_command(const Options& options) {
  const auto device = std::make_shared<DeviceHold>(open_device(device_name(options.run)));
  if (!device->device()->traits().runs_on_host && options.run.timeout_seconds > 0)
    print_warning("a kernel on a GPU cannot be stopped, so --timeout has no effect");
  if (options.run.watch) {
    watch(options, device);
    return kSuccess;
  }
  // A launch may last long enough for its file to be built again, which truncates it.
  Config config = config_for(options);
  config.map_files = false;
  const auto binary =
      std::make_shared<OpenBinary>(Binary::open(options.file, config), std::make_shared<ModuleCache>());
  const std::shared_ptr<KernelSlot> kernel = binary->kernel(*device, options.kernel);
  Diagnostics warnings;
  try {
    launch_and_report(options, *kernel, binary->binary().statistics(), warnings);
  } catch (const Error& error) {
    return report_failure(options, error, warnings);
  }
  return kSuccess;
}

}  // namespace kernspect::cli
