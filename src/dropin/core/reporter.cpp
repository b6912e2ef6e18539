#include "dropin/core/reporter.hpp"

#include <cstdio>

namespace kernspect::dropin {

Reporter& reporter() {
  static Reporter& instance = *new Reporter;
  return instance;
}

void Reporter::hold_output(std::string_view text) {
  constexpr size_t kMostHeld = size_t{8} << 20;
  std::unique_lock lock(mutex_);
  output_ += text;
  if (output_.size() < kMostHeld) return;
  lock.unlock();
  flush_output();
}

void Reporter::flush_output() {
  const std::lock_guard lock(mutex_);
  if (output_.empty()) return;
  std::fwrite(output_.data(), 1, output_.size(), stdout);
  std::fflush(stdout);
  output_.clear();
}

}  // namespace kernspect::dropin
