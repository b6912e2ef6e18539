// All that goes from the GPU of one process to its user: incidents, progress and what kernels print.
#pragma once

#include <mutex>

#include "report/logbook.hpp"

namespace kernspect::dropin {

// Safe to share between threads.
class Reporter {
 public:
  JournalHeader& header() { return logbook_.header(); }

  // Prints `incident` on standard error unless it is a repeat, and tells `exec` of it.
  void report(Incident incident) { logbook_.report(std::move(incident)); }

  // A GPU holds what kernels print until the host next waits for it. So do we, which gives the program's
  // output the same order in every run.
  void hold_output(std::string_view text);
  void flush_output();

 private:
  Logbook& logbook_ = Logbook::of_process();
  std::mutex mutex_;
  std::string output_;
};

Reporter& reporter();

}  // namespace kernspect::dropin
