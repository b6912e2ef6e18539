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

  // Null if launches are not watched.
  exec::Checker* checker() { return checker_ ? &*checker_ : nullptr; }

  // Null unless races between streams are checked.
  exec::History* history() { return checker_ ? checker_->history() : nullptr; }

  CheckOptions options() const { return logbook_->header().settings.checks; }

  // Calls `run`, which runs the launch.
  void launch(exec::Launch& launch, const std::function<void()>& run);

  // For a copy by the host itself, which it waits for.
  void note_host_copy(const exec::AllocationPtr& allocation, uint64_t address, uint64_t size, bool writes);

  // Moves the profile into the logbook, and with `is_final` the leaks of the heap too.
  void flush(bool is_final);

  Execution take_report(bool is_final);

 private:
  std::shared_ptr<Logbook> logbook_;
  std::optional<exec::Checker> checker_;
};

}  // namespace kernspect::cpu
