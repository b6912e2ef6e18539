// What the checks need to hear from the drop-in, beyond its launches: copies, sets, frees and new memory.
// Each of these does nothing unless its check is on.
#pragma once

#include "dropin/core/command.hpp"
#include "dropin/core/memory.hpp"
#include "dropin/core/scheduler.hpp"
#include "exec/check/checker.hpp"

namespace kernspect::dropin {

struct SimulatedGpu;

void start_checks(SimulatedGpu& gpu);

// Returns null unless races are checked, and the program has done nothing that ends those checks.
exec::History* history_of_streams();

// Returns the site of this thread's call, for a command that may take part in a race later. The result is
// null if no race can be found.
std::shared_ptr<const CallSite> site_for_races();

// While one exists, all that its thread does on the device is one piece of work. It comes after all that the
// thread's task comes after.
class WorkScope {
 public:
  WorkScope();
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope();

  // Returns this thread's work, or null outside any WorkScope.
  static const exec::WorkPtr& current();

 private:
  exec::History* history_;
  exec::WorkPtr work_;
};

// These come before the bytes change.
void note_copy(const CopyCommand& copy, const HeldBytes& to, const HeldBytes& from);
void note_set(const SetCommand& set, const HeldBytes& to);
void note_free(const FreeCommand& free);

// The host's accesses can be checked only against work that has run, so the host lets that run first. It does
// not count as a wait. Requires: the call lock is held.
void let_work_run_ahead(const TaskPtr& task);

// Reports the allocations of a context that is about to end, or with null those of the whole program.
void report_leaks(Handle context);

}  // namespace kernspect::dropin
