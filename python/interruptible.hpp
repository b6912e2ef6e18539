// Python runs its signal handlers only when the main thread asks, so a thread that is deep in a kernel would
// ignore Ctrl-C. Here a second thread makes the call that waits. The caller's thread wakes many times a
// second to run the handlers, to pass on what the kernel has printed, and to ask whether it should be
// stopped.
#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "native.hpp"

namespace kernspect {

// Stands between running kernels and Python. Requires, for its public members: the GIL is held.
class Mailbox {
 public:
  // `find_memory` is a function of Python's, or None.
  explicit Mailbox(nb::object find_memory = nb::none()) : find_memory_(std::move(find_memory)) {}

  void connect(ks_launch& launch) {
    launch.user = this;
    launch.should_stop = [](void* self) { return static_cast<Mailbox*>(self)->is_stopping_ ? 1 : 0; };
    launch.print = [](const char* text, size_t size, void* self) {
      static_cast<Mailbox*>(self)->post({text, size});
    };
    if (find_memory_.is_none()) return;
    launch.find_memory = [](const void* address, void** start, size_t* size, void* self) {
      return static_cast<Mailbox*>(self)->find(address, *start, *size) ? 1 : 0;
    };
  }

  void set_stopping(bool is_stopping) { is_stopping_ = is_stopping; }

  // If Python raises meanwhile, as with KeyboardInterrupt, the kernels are stopped before that goes on.
  // `on_print` and `should_stop` are functions of Python's, or None.
  template <class Wait>
  auto wait_interruptibly(const Wait& wait, nb::handle on_print, nb::handle should_stop = Py_None) {
    auto result = std::async(std::launch::async, wait);
    const auto ends_soon = [&result] {
      const nb::gil_scoped_release unlocked;
      return result.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
    };
    try {
      while (!ends_soon()) {
        print_what_has_come(on_print);
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (!should_stop.is_none() && nb::bool_(should_stop())) is_stopping_ = true;
      }
    } catch (...) {
      is_stopping_ = true;
      while (!ends_soon()) continue;
      throw;
    }
    print_what_has_come(on_print);
    return result.get();
  }

 private:
  void post(std::string_view text) {
    const std::lock_guard lock(mutex_);
    printed_ += text;
  }

  void print_what_has_come(nb::handle on_print) {
    std::unique_lock lock(mutex_);
    const std::string text = std::exchange(printed_, {});
    lock.unlock();
    if (text.empty()) return;
    if (on_print.is_none()) return nb::print(to_python_text(text), nb::str(""));
    on_print(to_python_text(text));
  }

  bool find(const void* address, void*& start, size_t& size) const {
    const nb::gil_scoped_acquire locked;
    try {
      const nb::object found = find_memory_(reinterpret_cast<uintptr_t>(address));
      if (found.is_none()) return false;
      start = reinterpret_cast<void*>(nb::cast<uintptr_t>(found[0]));
      size = nb::cast<size_t>(found[1]);
      return true;
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(find_memory_);
      return false;
    }
  }

  nb::object find_memory_;
  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::string printed_;
};

}  // namespace kernspect
