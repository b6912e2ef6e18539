// Kernels, and the watchers that keep them fresh.
#include <algorithm>

#include "capi/handles.hpp"
#include "runtime/watcher.hpp"

using namespace kernspect;
using namespace kernspect::capi;

struct ks_watcher {
  Watcher watcher;
  std::jthread poller = {};
};

namespace {

// A variable belongs to its module, which must therefore stay.
struct VariableView {
  std::shared_ptr<const LoadedKernel> kernel;
  DeviceBuffer memory;
};

void poll(Watcher& watcher, ks_reload_callback callback, void* user) {
  for (const ReloadEvent& event : watcher.poll()) {
    const std::string message = to_string(event);
    const ks_reload reload{sizeof reload,
                           static_cast<ks_reload_kind>(event.kind),
                           event.error ? to_status(event.error->code) : KS_OK,
                           std::ranges::any_of(event.changes, &Change::is_breaking) ? 1 : 0,
                           event.path.c_str(),
                           message.c_str()};
    if (callback != nullptr) callback(&reload, user);
  }
}

void keep_polling(const std::stop_token& stop, Watcher& watcher, const ks_watch_options& options,
                  std::chrono::milliseconds interval) {
  while (!stop.stop_requested()) {
    const ks_status status = guard([&] { poll(watcher, options.callback, options.user); });
    const ks_reload failure{sizeof failure, KS_RELOAD_FAILED, status, 0, "", ks_last_error()};
    if (status != KS_OK) options.callback(&failure, options.user);
    std::this_thread::sleep_for(interval);
  }
}

}  // namespace

void ks_kernel_release(ks_kernel* kernel) {
  if (kernel != nullptr && --kernel->references == 0) delete kernel;
}

ks_status ks_kernel_signature(ks_kernel* kernel, ks_signature** out_signature) {
  return create(out_signature, [&] {
    return new ks_signature{
        std::make_shared<const Kernel>(require(kernel, "kernel").slot->current()->kernel)};
  });
}

ks_status ks_kernel_variable(ks_kernel* kernel, const char* name, ks_buffer** out_buffer) {
  return create(out_buffer, [&] {
    const std::shared_ptr<const LoadedKernel> loaded = require(kernel, "kernel").slot->current();
    const std::optional<DeviceRange> range = loaded->module->find_variable(require_text(name, "name"));
    if (!range)
      throw Error(ErrorCode::InvalidArgument, {}, "the module of '{}' has no variable '{}'",
                  loaded->kernel.name, name);
    const auto view =
        std::make_shared<VariableView>(VariableView{loaded, DeviceBuffer::view(loaded->device, *range)});
    return new ks_buffer{{view, &view->memory}};
  });
}

ks_status ks_watcher_create(ks_loader* loader, ks_device* device, const char* path,
                            const ks_watch_options* options, ks_watcher** out_watcher) {
  using std::chrono::milliseconds;
  return create(out_watcher, [&] {
    const ks_watch_options given = read_sized(options);
    WatchTimes times;
    if (given.settle_ms != 0) times.settle = milliseconds(given.settle_ms);
    if (given.grace_ms != 0) times.grace = milliseconds(given.grace_ms);
    const LoaderState& state = state_of(loader);
    std::unique_ptr<ks_watcher> made(
        new ks_watcher{{require_text(path, "path"), state.config, require(device, "device").device,
                        state.cache, times, state.statistics}});
    const milliseconds interval = std::clamp(times.settle / 2, milliseconds(1), milliseconds(50));
    if (given.callback != nullptr)
      made->poller = std::jthread(keep_polling, std::ref(made->watcher), given, interval);
    return made.release();
  });
}

void ks_watcher_release(ks_watcher* watcher) {
  delete watcher;
}

ks_status ks_watcher_kernel(ks_watcher* watcher, const char* file, const char* name, ks_kernel** out_kernel) {
  return create(out_kernel, [&] {
    return new ks_kernel{
        require(watcher, "watcher").watcher.kernel(file != nullptr ? file : "", require_text(name, "name"))};
  });
}

ks_status ks_watcher_poll(ks_watcher* watcher, ks_reload_callback callback, void* user) {
  return guard([&] { poll(require(watcher, "watcher").watcher, callback, user); });
}
