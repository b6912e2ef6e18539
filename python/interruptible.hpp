// Python runs its signal handlers only when the main thread asks, so a thread that is deep in a kernel would
// ignore Ctrl-C. Here the kernel runs on a second thread. The caller's thread wakes many times a second to
// run the handlers, and to pass what the kernel has printed to sys.stdout.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <future>
#include <kernspect/kernspect.hpp>
#include <mutex>

namespace kernspect {

// Names and messages come from users' files, so they need not be UTF-8.
inline nanobind::str to_python_text(std::string_view text) {
  return nanobind::steal<nanobind::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

class LaunchMailbox {
 public:
  void connect(ks_launch& launch) {
    launch.user = this;
    launch.should_stop = [](void* self) { return static_cast<LaunchMailbox*>(self)->is_stopping_ ? 1 : 0; };
    launch.print = [](const char* text, size_t size, void* self) {
      static_cast<LaunchMailbox*>(self)->post({text, size});
    };
  }

  void stop() { is_stopping_ = true; }

  // Requires: the GIL is held.
  void print_what_has_come() {
    const std::string text = take();
    if (!text.empty()) nanobind::print(to_python_text(text), nanobind::str(""));
  }

 private:
  void post(std::string_view text) {
    const std::lock_guard lock(mutex_);
    printed_ += text;
  }

  std::string take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(printed_, {});
  }

  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::string printed_;
};

// Returns the warnings. If a handler raises, as with KeyboardInterrupt, the kernel is stopped before that
// goes on. Requires: the GIL is held.
inline std::string launch_interruptibly(const Kernel& kernel, ks_launch launch,
                                        const std::vector<ks_arg>& args) {
  LaunchMailbox mailbox;
  mailbox.connect(launch);
  std::future<std::string> warnings = std::async(std::launch::async, [&] {
    detail::check(ks_kernel_launch(kernel.get(), &launch, args.data(), args.size()));
    return std::string(ks_last_warnings());
  });
  const auto ends_soon = [&warnings] {
    const nanobind::gil_scoped_release unlocked;
    return warnings.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
  };
  try {
    while (!ends_soon()) {
      mailbox.print_what_has_come();
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    }
  } catch (...) {
    mailbox.stop();
    while (!ends_soon()) continue;
    throw;
  }
  mailbox.print_what_has_come();
  return warnings.get();
}

}  // namespace kernspect
