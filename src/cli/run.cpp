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

void launch_and_report(const Options& options, const LoadedKernel& loaded, Json document) {
  report_diagnostics({.diagnostics = loaded.warnings});
  Launcher launcher(options, loaded);
  // Only ending the process stops a kernel on a GPU.
  if (!loaded.device->gpu()) catch_interrupt();
  launcher.run(interrupted);
  launcher.report(document);
  if (options.json) print_json(document);
}

// Until Ctrl-C. Nothing that an edit does ends it.
void watch(const Options& options, const std::shared_ptr<Device>& device) {
  constexpr std::chrono::milliseconds kInterval{25};
  Watcher watcher(options.file, options.config, device, std::make_shared<ModuleCache>());
  catch_interrupt();
  for (bool has_changed = true; !interrupted; std::this_thread::sleep_for(kInterval)) {
    for (const ReloadEvent& event : watcher.poll()) {
      event.error ? print_diagnostic(*event.error) : print_message(printable_lines(to_string(event)));
      has_changed |= !event.error;
    }
    if (!std::exchange(has_changed, false)) continue;
    try {
      const std::shared_ptr<const LoadedKernel> loaded = watcher.kernel("", options.kernel)->current();
      launch_and_report(options, *loaded, start_document("run", loaded->warnings));
    } catch (const Error& error) {
      print_diagnostic(error.diagnostic());
    }
    finish_output();
  }
}

}  // namespace

ExitCode run_command(const Options& options) {
  const std::shared_ptr<Device> device = open_device(options.run.device);
  if (device->gpu() && options.run.timeout_seconds > 0)
    print_warning("a kernel on a GPU cannot be stopped, so --timeout has no effect");
  if (options.run.watch) {
    watch(options, device);
    return kSuccess;
  }
  const Binary binary = open_binary(options, options.file);
  const std::shared_ptr<const LoadedKernel> loaded = ModuleCache().load(binary, options.kernel, device);
  Json document = start_document("run", loaded->warnings);
  report_statistics(options, binary, document);
  launch_and_report(options, *loaded, std::move(document));
  return kSuccess;
}

}  // namespace kernspect::cli
