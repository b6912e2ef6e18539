// Where a CPU device's findings go. It counts repeats, and sets aside what the user has suppressed.
//
// A device that is opened with checks has one of its own, which keeps all until its owner asks. The device of
// a whole program shares the one of its process, which prints each finding at once, and tells `exec`.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "model/incident.hpp"
#include "report/journal.hpp"
#include "report/suppressions.hpp"

namespace kernspect {

// Holds the text of the rules, for the descendants of `exec`.
inline constexpr const char* kSuppressionsVariable = "KERNSPECT_SUPPRESSIONS";

// Safe to share between threads.
class Logbook {
 public:
  Logbook(const CheckOptions& checks, Suppressions suppressions);

  // Returns the logbook of this process, which is never destroyed.
  static Logbook& of_process();

  // Returns the header of the journal, or without `exec` one of its own.
  JournalHeader& header() { return journal_ ? journal_->header() : own_header_; }

  bool is_of_process() const { return is_of_process_; }

  // `complete` adds to each later incident what only its giver knows, such as who made an allocation.
  void complete_with(std::function<void(Incident&)> complete);

  // Records an incident. `was_shown` says that the user hears of it in another way too.
  void report(Incident incident, bool was_shown = false);

  void add_profile(const std::map<ProfiledLine, LineCounts>& lines);

  // Returns all that has come since the last call. Under `exec` the program thereby claims those findings,
  // and they no longer fail the run.
  Execution take();

 private:
  Logbook();

  void add(JournalEntry entry, uint64_t count);

  const bool is_of_process_;
  const std::unique_ptr<Journal> journal_;
  JournalHeader own_header_;
  const Suppressions suppressions_;
  std::mutex mutex_;
  std::function<void(Incident&)> complete_;
  std::vector<CountedEntry> entries_;
  std::unordered_map<std::string, size_t> positions_;  // by key
};

}  // namespace kernspect
