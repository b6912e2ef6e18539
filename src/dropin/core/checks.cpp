#include "dropin/core/checks.hpp"

#include <dlfcn.h>

#include <cstring>

#include "base/process.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/gpu.hpp"
#include "report/logbook.hpp"

namespace kernspect::dropin {
namespace {

thread_local const exec::WorkPtr* current_work = nullptr;

ThreadPlace place_of_call(const HostCall& call) {
  std::string host = call.name;
  if (!call.caller.empty()) host += (host.empty() ? "" : " in ") + call.caller;
  if (call.line == 0 && !call.binary.empty()) host += fmt::format(" at {}+{:#x}", call.binary, call.offset);
  return {.file = call.file, .line = call.line, .has_thread = false, .host = std::move(host)};
}

exec::ActorPtr make_actor(exec::Use use, std::string noun, const std::shared_ptr<const CallSite>& site) {
  const auto place = [site] { return place_of_call(site ? site->describe() : HostCall{}); };
  return std::make_shared<const exec::Actor>(exec::Actor{WorkScope::current(), use, std::move(noun), place});
}

// Calls `visit(y, z)` for each row of a box.
template <class Visit>
void for_each_row(const Extent3& size, const Visit& visit) {
  for (size_t z = 0; z < size.z; ++z) {
    for (size_t y = 0; y < size.y; ++y) visit(y, z);
  }
}

uint64_t offset_of_row(const Box& box, size_t y, size_t z) {
  return z * box.slice_pitch + y * box.row_pitch;
}

void mark_rows(exec::Footprint& footprint, const exec::ActorPtr& actor, const HeldBytes& held, const Box& box,
               const Extent3& size) {
  if (held.allocation)
    for_each_row(size, [&](size_t y, size_t z) {
      footprint.add(actor, held.allocation, box.address + offset_of_row(box, y, z), size.x);
    });
}

// Reports leaks, unless the program has had a fault, after which it could no longer free anything.
void report_leaks_at_exit() {
  if (is_forked_from_user()) return;
  bool has_failed = false;
  {
    const std::lock_guard lock(call_lock());
    started_gpu()->contexts.for_each(
        [&](const Context& context) { has_failed |= context.fault != Status::Success; });
  }
  if (!has_failed) report_leaks(nullptr);
}

}  // namespace

void start_checks(SimulatedGpu& gpu) {
  Logbook::of_process().complete_with([&gpu](Incident& incident) {
    if (const uint64_t start = incident.finding.detail.allocation)
      incident.allocation = gpu.memory.history_of(start);
  });
  if (gpu.checker == nullptr) return;
  gpu.checker->expect_streams();
  if (exec::History* history = gpu.checker->history()) {
    gpu.scheduler.follow_order(*gpu.checker);
    history->watch_host(exec::HostGuard::instance(), [](const void* instruction) {
      return place_of_call(CallSite::of_signal(instruction).describe());
    });
  }
  if (gpu.checker->options().leak) run_last_at_exit(report_leaks_at_exit);
}

exec::History* history_of_streams() {
  exec::Checker* checker = started_gpu()->checker;
  exec::History* history = checker != nullptr ? checker->history() : nullptr;
  return history != nullptr && !history->has_given_up() ? history : nullptr;
}

std::shared_ptr<const CallSite> site_for_races() {
  return history_of_streams() != nullptr ? std::make_shared<const CallSite>(CallSite::here()) : nullptr;
}

WorkScope::WorkScope() : history_(history_of_streams()) {
  if (history_ == nullptr) return;
  work_ = history_->begin(Scheduler::running_clock());
  current_work = &work_;
}

WorkScope::~WorkScope() {
  if (history_ == nullptr) return;
  Scheduler::running_clock() = history_->end(work_);
  current_work = nullptr;
}

const exec::WorkPtr& WorkScope::current() {
  static constinit const exec::WorkPtr kNone;
  return current_work != nullptr ? *current_work : kNone;
}

void note_copy(const CopyCommand& copy, const HeldBytes& to, const HeldBytes& from) {
  if (started_gpu()->checker == nullptr) return;
  bool is_rewrite = true;
  for_each_row(copy.size, [&](size_t y, size_t z) {
    const uint64_t target = offset_of_row(copy.to, y, z);
    const uint64_t source = offset_of_row(copy.from, y, z);
    if (!to.allocation) return;
    is_rewrite = is_rewrite && std::memcmp(to.bytes + target, from.bytes + source, copy.size.x) == 0;
    exec::copy_definedness(*to.allocation, copy.to.address + target, from.allocation.get(),
                           copy.from.address + source, copy.size.x);
  });
  exec::History* history = history_of_streams();
  if (history == nullptr) return;
  exec::Footprint footprint;
  mark_rows(footprint, make_actor(exec::Use::Read, "copy", copy.site), from, copy.from, copy.size);
  mark_rows(footprint, make_actor(is_rewrite ? exec::Use::Rewrite : exec::Use::Write, "copy", copy.site), to,
            copy.to, copy.size);
  history->record(WorkScope::current(), std::move(footprint), false);
}

void note_set(const SetCommand& set, const HeldBytes& to) {
  if (started_gpu()->checker == nullptr) return;
  bool is_rewrite = true;
  for_each_row(set.size, [&](size_t y, size_t z) {
    const uint64_t offset = offset_of_row(set.to, y, z);
    const uint8_t* row = to.bytes + offset;
    // A row repeats its first element if it equals itself, moved on by one.
    is_rewrite = is_rewrite && std::memcmp(row, &set.value, set.element_size) == 0 &&
                 std::memcmp(row, row + set.element_size, set.size.x - set.element_size) == 0;
    exec::mark_defined(*to.allocation, set.to.address + offset, set.size.x);
  });
  exec::History* history = history_of_streams();
  if (history == nullptr) return;
  exec::Footprint footprint;
  mark_rows(footprint, make_actor(is_rewrite ? exec::Use::Rewrite : exec::Use::Write, "set", set.site), to,
            set.to, set.size);
  history->record(WorkScope::current(), std::move(footprint), false);
}

void note_free(const FreeCommand& free) {
  exec::History* history = history_of_streams();
  if (history == nullptr) return;
  for (const exec::AllocationPtr& allocation : started_gpu()->memory.space().find(free.address)) {
    if (allocation->start == free.address)
      history->record_end_of(make_actor(exec::Use::Write, "free", free.site), allocation);
  }
}

// The wait has limits, since the work may itself be waiting for something that the host has yet to do.
void let_work_run_ahead(const TaskPtr& task) {
  constexpr double kMostMs = 5000;
  if (history_of_streams() == nullptr || !exec::HostGuard::instance().is_in_use()) return;
  SimulatedGpu& own = *started_gpu();
  const Unlocked unlocked;
  const Stopwatch stopwatch;
  while (!own.scheduler.wait_for(task, std::chrono::milliseconds(1))) {
    if (own.scheduler.has_paused_threads() || own.checker->is_any_launch_waiting() ||
        history_of_streams() == nullptr || stopwatch.milliseconds() > kMostMs)
      return;
  }
}

void report_leaks(Handle context) {
  struct Leak {
    ThreadPlace place;
    uint64_t allocations = 0;
    uint64_t bytes = 0;
  };
  const SimulatedGpu& own = *started_gpu();
  if (own.checker == nullptr || !own.checker->options().leak) return;
  if (::dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr) return own.checker->note(Caveat::PythonPools);
  std::map<std::string, Leak> leaks;
  for (const auto& [site, size] : own.memory.unfreed(context)) {
    const ThreadPlace place = place_of_call(site.describe());
    Leak& leak = leaks.try_emplace(key_of_line(place), Leak{place}).first->second;
    ++leak.allocations;
    leak.bytes += size;
  }
  for (const auto& [key, leak] : leaks) {
    const std::string what =
        fmt::format("{} in {} {}", count_of(leak.bytes, "byte"), count_of(leak.allocations, "allocation"),
                    leak.bytes == 1 ? "is" : "are");
    Logbook::of_process().report(
        {{.kind = FindingKind::Leak,
          .message = what + (context == nullptr ? " never freed" : " freed only by the end of the context"),
          .places = {leak.place},
          .count = leak.allocations},
         ErrorCode::KernelFault,
         context == nullptr ? Severity::Error : Severity::Warning});
  }
}

}  // namespace kernspect::dropin
