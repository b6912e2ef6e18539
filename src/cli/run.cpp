#include <csignal>

#include "cli/launcher.hpp"
#include "devices/open_device.hpp"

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
  Launcher launcher(options, loaded);
  catch_interrupt();
  launcher.run(interrupted);
  launcher.report(document);
  if (options.json) print_json(document);
}

}  // namespace

ExitCode run_command(const Options& options) {
  const std::shared_ptr<Device> device = open_device(options.run.device);
  const Binary binary = open_binary(options, options.file);
  const LoadedKernel loaded = load_kernel(binary, options.kernel, device);
  report_diagnostics({.diagnostics = loaded.warnings});
  Json document = start_document("run", loaded.warnings);
  report_statistics(options, binary, document);
  launch_and_report(options, loaded, std::move(document));
  return kSuccess;
}

}  // namespace kernspect::cli
