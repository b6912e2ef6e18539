// Connects the executor's checker to the logbook of one CPU device.
#pragma once

#include "exec/check/checker.hpp"
#include "report/logbook.hpp"

namespace kernspect::cpu {

class DeviceChecks {
 public:
  explicit DeviceChecks(std::shared_ptr<Logbook> logbook);
  DeviceChecks(const DeviceChecks&) = delete;
  DeviceChecks& operator=(const DeviceChecks&) = delete;

  // Prints the findings that nobody has asked for, so that they cannot pass unseen.
  ~DeviceChecks();

  // Returns null if launches are not watched.
  exec::Checker* checker() { return checker_ ? &*checker_ : nullptr; }

  // Returns null unless races between streams are checked.
  exec::History* history() { return checker_ ? checker_->history() : nullptr; }

  CheckOptions options() const { return logbook_->header().settings.checks; }

  // Calls `run`, which runs the launch, with the checker watching it, and enters any fault in the logbook.
  void launch(exec::Launch& launch, const std::function<void()>& run);

  // One side of a copy. It has no allocation if it is the host's own memory.
  struct Side {
    exec::AllocationPtr allocation = {};
    uint64_t address = 0;
  };

  // Tells the checks of a copy that is about to be made. A null `work` means that the host waits for it.
  void note_copy(const exec::WorkPtr& work, const Side& to, const Side& from, uint64_t size);

  // Returns `control` with the options of `exec` in the places that a launch through our own API leaves open.
  LaunchControl with_defaults(LaunchControl control) const;

  // `settle` is called before each report, to finish the work that the program has asked of CUDA.
  // Requires: no report is being taken.
  void settle_with(std::function<void()> settle) { settle_ = std::move(settle); }

  // Moves the profile into the logbook, and with `is_final` the leaks of the heap too.
  void flush(bool is_final);

  Execution take_report(bool is_final);

 private:
  std::shared_ptr<Logbook> logbook_;
  std::optional<exec::Checker> checker_;
  std::function<void()> settle_;
};

}  // namespace kernspect::cpu
