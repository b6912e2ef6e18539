#include "dropin/core/reporter.hpp"

#include <cstdio>

#include "report/incident_report.hpp"

namespace kernspect::dropin {

Reporter& reporter() {
  static Reporter& instance = *new Reporter;
  return instance;
}

void Reporter::report(const Incident& incident) {
  JournalEntry entry = describe_incident(incident);
  const std::lock_guard lock(mutex_);
  const bool is_new = seen_.insert(entry.key).second;
  if (is_new) std::fputs(entry.text.c_str(), stderr);
  if (!journal_) return;
  entry.was_shown = journal_->shares_standard_error();
  try {
    if (is_new) {
      journal_->append(entry);
    } else {
      journal_->append_repeat(entry.key);
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "kernspect: %s\n", error.what());
  }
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
