#include "exec/check/streams/history.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

bool can_conflict(Use a, Use b) {
  return (is_write(a) || is_write(b)) && !(is_strong(a) && is_strong(b));
}

// Returns true if all that could conflict with `other` could conflict with `one` too.
bool can_replace(Use one, Use other) {
  return (is_write(one) || !is_write(other)) && (!is_strong(one) || is_strong(other));
}

std::string action_of(const Actor& actor) {
  if (actor.noun == "free") return actor.noun;
  return fmt::format("{} by a {}", is_write(actor.use) ? "write" : "read", actor.noun);
}

ThreadPlace place_of_mark(const Mark& mark, uint64_t address) {
  const Actor& actor = *mark.actor;
  ThreadPlace place = actor.place();
  place.action = action_of(actor);
  if (actor.shape && address % kMarkBytes == mark.lowest) {
    place.block = position_in(actor.shape->first, mark.block);
    place.thread = position_in(actor.shape->second, mark.lane);
    place.has_thread = true;
  }
  return place;
}

// The finding takes the kernel of its first place that has one.
Incident make_race(const Mark& mark, uint64_t address, std::string_view first, std::string_view relation,
                   std::vector<ThreadPlace> places) {
  Finding finding{.kind = FindingKind::Race, .places = std::move(places)};
  std::string location = fmt::format("{:#x}", address);
  if (const AllocationPtr allocation = mark.allocation.lock(); allocation && allocation->holds(address, 1)) {
    const std::string name = allocation->name.empty()
                                 ? "an allocation"
                                 : fmt::format("the variable `{}`", printable(allocation->name));
    location = fmt::format("byte {} of {}", address - allocation->start, name);
    finding.detail.allocation = allocation->start;
  }
  finding.message = fmt::format("{} at {} {}", first, location, relation);
  for (ThreadPlace& place : finding.places) {
    if (finding.kernel.empty()) finding.kernel = place.kernel;
    if (place.kernel == finding.kernel) place.kernel.clear();
  }
  return {std::move(finding)};
}

}  // namespace

Clock History::host_clock() const {
  const std::lock_guard lock(mutex_);
  return host_;
}

void History::host_has_seen(const Clock& clock) {
  const std::lock_guard lock(mutex_);
  const Clock before = host_;
  host_.join(clock);
  if (guard_ != nullptr && !host_.is_same(before))
    guard_->relax([this](uint64_t page) { return level_of(page); });
}

// Only the newest timelines are tried, so that many streams do not make each start slow.
WorkPtr History::begin(const Clock& before) {
  constexpr size_t kMostTried = 64;
  const std::lock_guard lock(mutex_);
  size_t timeline = timelines_.size();
  for (size_t i = timelines_.size() - std::min(timelines_.size(), kMostTried);
       i < timelines_.size() && timeline == timelines_.size(); ++i) {
    if (timelines_[i]->is_covered_by(before) && !running_.contains(timelines_[i])) timeline = i;
  }
  if (timeline == timelines_.size()) timelines_.push_back(std::make_shared<Work>());
  const auto work =
      std::make_shared<Work>(Work{before, static_cast<uint32_t>(timeline), timelines_[timeline]->tick + 1});
  work->clock.join(Clock::of_all_under(timeline, 0, work->tick + 1));
  running_.insert(work);
  return timelines_[timeline] = work;
}

Clock History::end(const WorkPtr& work) {
  const std::lock_guard lock(mutex_);
  running_.erase(work);
  releasing_.erase(work);
  return work->clock;
}

void History::may_release(const WorkPtr& work) {
  const std::lock_guard lock(mutex_);
  releasing_.insert(work);
}

void History::give_up() {
  if (has_given_up_.load(std::memory_order_relaxed) || has_given_up_.exchange(true)) return;
  note_(Caveat::HostTalksToKernels);
  const std::lock_guard lock(mutex_);
  pages_.clear();
  if (guard_ != nullptr) guard_->relax([](uint64_t) { return HostGuard::Level::Open; });
}

// Kernels can synchronise through flags as blocks do. We do not follow that across launches, so one that can
// acquire is taken to come after each whose flag it may have read. The flags of one that is still running are
// not known yet.
void History::acquire_from_others(Work& work, const MarksByPage& own) {
  std::set<WorkPtr> sources = releasing_;
  for (const auto& [page, marks] : own) {
    const auto old = pages_.find(page);
    if (old == pages_.end()) continue;
    for (const Mark& mark : marks) {
      for (const Mark& earlier : old->second) {
        if (is_strong(mark.actor->use) && earlier.actor->use == Use::StrongWrite &&
            mark.bytes.first_in_common(earlier.bytes))
          sources.insert(earlier.actor->work);
      }
    }
  }
  for (const WorkPtr& source : sources) {
    if (source->is_covered_by(work.clock)) continue;
    work.clock.join(source->clock);
    note_(Caveat::OrderThroughMemory);
  }
}

void History::compare(uint64_t page, const Mark& mark, Conflicts& conflicts) const {
  const auto old = pages_.find(page);
  if (old == pages_.end()) return;
  const Actor& mine = *mark.actor;
  for (const Mark& earlier : old->second) {
    const Actor& theirs = *earlier.actor;
    if (!can_conflict(mine.use, theirs.use) || theirs.work->is_covered_by(mine.work->clock) ||
        mine.work->is_covered_by(theirs.work->clock))
      continue;
    const std::optional<uint64_t> offset = mark.bytes.first_in_common(earlier.bytes);
    if (!offset) continue;
    Conflict& conflict = conflicts[{&mine, &theirs}];
    if (conflict.count++ == 0 || page + *offset < conflict.address)
      conflict = {mark, earlier, page + *offset, conflict.count};
  }
}

void History::merge(uint64_t page, std::list<Mark>& own) {
  std::list<Mark>& marks = pages_[page];
  for (const Mark& mark : own) {
    marks.remove_if([&mark](Mark& earlier) {
      const bool is_replaced = can_replace(mark.actor->use, earlier.actor->use) &&
                               earlier.actor->work->is_covered_by(mark.actor->work->clock);
      return is_replaced && !earlier.bytes.remove(mark.bytes);
    });
  }
  marks.splice(marks.end(), own);
}

// The marks of freed memory go whenever the map has doubled. A loan ends with its launch, but its memory
// stays.
void History::sweep() {
  if (pages_.size() < next_sweep_) return;
  for (auto& [page, marks] : pages_) {
    marks.remove_if([this](const Mark& mark) {
      return mark.allocation.expired() && (!mark.is_borrowed || mark.actor->work->is_covered_by(host_));
    });
  }
  std::erase_if(pages_, [](const auto& entry) { return entry.second.empty(); });
  next_sweep_ = 2 * pages_.size() + 1024;
}

void History::record(const WorkPtr& work, Footprint footprint, bool may_acquire) {
  MarksByPage own = std::move(footprint).take();
  Conflicts conflicts;
  {
    const std::lock_guard lock(mutex_);
    if (has_given_up_) return;
    if (may_acquire) acquire_from_others(*work, own);
    std::vector<uint64_t> guarded;
    for (auto& [page, marks] : own) {
      for (const Mark& mark : marks) compare(page, mark, conflicts);
      const bool is_the_hosts = page < kDeviceStart || page >= kDeviceEnd;
      const bool is_guarded = is_the_hosts && guard_ != nullptr && guard_->holds(page);
      if (is_the_hosts) note_(is_guarded ? Caveat::HostSampled : Caveat::HostUnseen);
      if (is_guarded) guarded.push_back(page);
      merge(page, marks);
    }
    if (!guarded.empty())
      guard_->protect(std::move(guarded), [this](uint64_t page) { return level_of(page); });
    sweep();
  }
  report(conflicts);
}

void History::record_end_of(const ActorPtr& actor, const AllocationPtr& allocation) {
  Conflicts conflicts;
  {
    const std::lock_guard lock(mutex_);
    Mark whole{actor, allocation};
    whole.bytes.set(0, kMarkBytes);
    for (uint64_t page = allocation->start / kMarkBytes * kMarkBytes;
         page < allocation->start + allocation->size; page += kMarkBytes)
      compare(page, whole, conflicts);
  }
  report(conflicts);
}

void History::report(const Conflicts& conflicts) const {
  std::vector<const Conflict*> in_order;
  for (const auto& [actors, conflict] : conflicts) in_order.push_back(&conflict);
  std::ranges::stable_sort(in_order, {}, &Conflict::address);
  for (const Conflict* conflict : in_order) {
    const auto& [later, earlier, address, count] = *conflict;
    const Use theirs = earlier.actor->use;
    const bool is_harmless = later.actor->use == Use::Rewrite && is_write(theirs) && !is_strong(theirs);
    const std::string relation =
        fmt::format("{} a {} that nothing orders with it",
                    is_harmless ? "stores the same values as" : "races with", action_of(*earlier.actor));
    Incident incident = make_race(later, address, "a " + action_of(*later.actor), relation,
                                  {place_of_mark(later, address), place_of_mark(earlier, address)});
    incident.finding.advice =
        "put both into one stream, or record an event after the first and make the other stream wait for it";
    if (is_harmless) incident.severity = Severity::Warning;
    note_(Caveat::OneSchedule);
    report_(std::move(incident));
  }
}

// Returns how `page` must be protected from the host. A system call on a protected page fails, and a program
// may well read a file into the part of a buffer that lies next to a running copy. So a copy protects only
// the pages that it covers.
HostGuard::Level History::level_of(uint64_t page) const {
  HostGuard::Level level = HostGuard::Level::Open;
  const auto marks = pages_.find(page);
  if (marks == pages_.end()) return level;
  for (const Mark& mark : marks->second) {
    const Actor& actor = *mark.actor;
    const AllocationPtr allocation = mark.allocation.lock();
    if (!allocation || actor.work->is_covered_by(host_)) continue;
    if (!actor.shape &&
        mark.bytes.count() < std::min(kMarkBytes, allocation->start + allocation->size - page))
      continue;
    level = std::max(level, is_write(actor.use) ? HostGuard::Level::Closed : HostGuard::Level::ReadOnly);
  }
  return level;
}

void History::watch_host(HostGuard& guard, std::function<ThreadPlace(const void*)> describe_host) {
  const std::lock_guard lock(mutex_);
  describe_host_ = std::move(describe_host);
  guard_ = &guard;
  guard.on_touch([this](const HostGuard::Touch& touch) { check_host(touch); });
}

void History::check_host(const HostGuard::Touch& touch) {
  std::optional<Mark> found;
  {
    const std::lock_guard lock(mutex_);
    const auto marks = pages_.find(touch.address / kMarkBytes * kMarkBytes);
    if (marks == pages_.end()) return;
    for (const Mark& mark : marks->second) {
      const bool conflicts =
          (touch.writes || is_write(mark.actor->use)) && mark.bytes.has(touch.address % kMarkBytes);
      if (conflicts && !mark.allocation.expired() && !mark.actor->work->is_covered_by(host_)) found = mark;
    }
  }
  if (!found) return;
  ThreadPlace host = describe_host_(touch.instruction);
  host.action = touch.writes ? "write by the host" : "read by the host";
  Incident incident =
      make_race(*found, touch.address, "a " + host.action,
                fmt::format("races with a {} that the host has not waited for", action_of(*found->actor)),
                {host, place_of_mark(*found, touch.address)});
  incident.finding.advice =
      "wait for that work first, with cudaStreamSynchronize() or cudaDeviceSynchronize()";
  note_(Caveat::OneSchedule);
  report_(std::move(incident));
}

}  // namespace kernspect::exec
