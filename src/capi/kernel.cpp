// Kernels, and the watchers that keep them fresh.
#include <algorithm>
#include <thread>

#include "capi/handles.hpp"
#include "runtime/variable_handle.hpp"
#include "runtime/watcher.hpp"

using namespace kernspect;
using namespace kernspect::capi;

struct ks_watcher {
  Watcher watcher;
  std::jthread poller = {};
};

namespace {

void poll(Watcher& watcher, ks_reload_callback callback, void* user) {
  for (const ReloadEvent& event : watcher.poll()) {
    const std::string message = to_string(event);
    const ks_reload reload{sizeof reload,
                           static_cast<ks_reload_kind>(event.kind),
                           event.error ? to_status(event.error->code) : KS_OK,
                           std::ranges::any_of(event.changes, &Change::is_breaking) ? 1 : 0,
                           event.path.c_str(),
                           message.c_str()};
    Diagnostics diagnostics = event.warnings;
    if (event.error) diagnostics.push_back(*event.error);
    record_diagnostics(diagnostics);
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
  if (kernel != nullptr) slot_of(kernel).unpin();
}

ks_status ks_kernel_signature(ks_kernel* kernel, ks_signature** out_signature) {
  return create(out_signature, [&] {
    return new ks_signature{std::make_shared<const Kernel>(slot_of(kernel).current()->kernel)};
  });
}

ks_status ks_kernel_variable(ks_kernel* kernel, const char* name, ks_buffer** out_buffer) {
  return create(out_buffer, [&] {
    return new ks_buffer{find_variable(slot_of(kernel), require_text(name, "name"), std::nullopt)};
  });
}

ks_status ks_kernel_typed_variable(ks_kernel* kernel, const char* name, ks_type type, size_t element_size,
                                   ks_buffer** out_buffer) {
  return create(out_buffer, [&] {
    return new ks_buffer{find_variable(slot_of(kernel), require_text(name, "name"),
                                       ElementClaim{element_size, scalar_type_of(type)})};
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
        new ks_watcher{{require_text(path, "path"), state.config, require(device, "device").hold, state.cache,
                        times, state.statistics}});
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
  return create_with_warnings(out_kernel, [&](Diagnostics& warnings) {
    return hand_out(
        require(watcher, "watcher").watcher.kernel(file != nullptr ? file : "", require_text(name, "name")),
        warnings);
  });
}

ks_status ks_watcher_poll(ks_watcher* watcher, ks_reload_callback callback, void* user) {
  return guard([&] { poll(require(watcher, "watcher").watcher, callback, user); });
}
