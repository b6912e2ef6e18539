// All that goes from the GPU of one process to its user: incidents, progress and what kernels print.
#pragma once

#include <mutex>
#include <unordered_set>

#include "model/incident.hpp"
#include "report/journal.hpp"

namespace kernspect::dropin {

// Safe to share between threads.
class Reporter {
 public:
  // Without `exec` this is the process's own, and has the default settings.
  JournalHeader& header() { return journal_ ? journal_->header() : own_header_; }

  // Prints it on standard error unless it is a repeat, and tells `exec`.
  void report(const Incident& incident);

  // A GPU holds what kernels print until the host next waits for it. So do we, which gives the program's
  // output the same order in every run.
  void hold_output(std::string_view text);
  void flush_output();

 private:
  std::unique_ptr<Journal> journal_ = Journal::inherit();
  JournalHeader own_header_;
  std::mutex mutex_;
  std::unordered_set<std::string> seen_;
  std::string output_;
};

Reporter& reporter();

}  // namespace kernspect::dropin
