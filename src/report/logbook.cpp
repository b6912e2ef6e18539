#include "report/logbook.hpp"

#include "report/incident_report.hpp"

namespace kernspect {
namespace {

Suppressions inherit_suppressions() {
  const char* text = std::getenv(kSuppressionsVariable);
  return text != nullptr && is_under_exec() ? Suppressions(text, kSuppressionsVariable) : Suppressions();
}

}  // namespace

Logbook::Logbook(const CheckOptions& checks, Suppressions suppressions)
    : is_of_process_(false),
      own_header_{.settings = {.checks = checks}},
      suppressions_(std::move(suppressions)) {}

Logbook::Logbook()
    : is_of_process_(true), journal_(Journal::inherit()), suppressions_(inherit_suppressions()) {}

Logbook& Logbook::of_process() {
  static Logbook& logbook = *new Logbook;
  return logbook;
}

void Logbook::complete_with(std::function<void(Incident&)> complete) {
  const std::lock_guard lock(mutex_);
  complete_ = std::move(complete);
}

void Logbook::report(Incident incident, bool was_shown) {
  std::unique_lock lock(mutex_);
  const std::function<void(Incident&)> complete = complete_;
  lock.unlock();
  if (complete) complete(incident);
  JournalEntry entry = describe_incident(incident, suppressions_.silences(incident.finding));
  entry.was_shown = was_shown;
  add(std::move(entry), incident.finding.count);
}

void Logbook::add_profile(const std::map<ProfiledLine, LineCounts>& lines) {
  for (const auto& [line, counts] : lines) add(describe_profiled_line(line, counts), 1);
}

void Logbook::add(JournalEntry entry, uint64_t count) {
  const std::lock_guard lock(mutex_);
  const auto [position, is_new] = positions_.try_emplace(entry.key, entries_.size());
  if (is_new && is_of_process_) {
    std::fputs(entry.text.c_str(), stderr);
    entry.was_shown = journal_ && journal_->shares_standard_error();
  }
  if (is_new) entries_.push_back({entry});
  entries_[position->second].count += count;
  if (!journal_) return;
  try {
    if (is_new) {
      journal_->append(entry, count);
    } else {
      journal_->append_repeat(entry.key, count);
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "kernspect: %s\n", error.what());
  }
}

Execution Logbook::take() {
  const std::lock_guard lock(mutex_);
  positions_.clear();
  if (!journal_) {
    return {std::exchange(entries_, {}), own_header_.settings.checks, own_header_.caveats.exchange(0),
            own_header_.launches.exchange(0), own_header_.architecture};
  }
  for (CountedEntry& each : entries_) {
    journal_->append_claim(each.entry.key, each.count);
    each.entry.was_shown = false;
  }
  // The header counts for all processes and for the whole run, so it stays as it is.
  const JournalHeader& shared = journal_->header();
  return {std::exchange(entries_, {}), shared.settings.checks, shared.caveats, shared.launches,
          shared.architecture};
}

}  // namespace kernspect
