#include "exec/compile/runner.hpp"

#include <algorithm>

#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {
namespace {

// This many wrong guesses cost the interpreter about as much as compiling the region again does.
constexpr uint64_t kTolerableWrongGuesses = 1 << 9;

// Waste is counted in operations on one lane, of which several fit in a unit of the interpreter's work. Where
// the JIT is asked for, there need only be enough of it to be no accident.
constexpr uint64_t kScalarOpsForWork = 4;
constexpr uint64_t kWasteThatShows = 100'000;

// Regions that follow each other across barriers run without the scheduler, but no more than this many.
constexpr uint32_t kLongestChain = 64;

Elements elements_of(const exec::Window& window, uint64_t size) {
  const uint64_t skipped = (0 - window.start) & (size - 1);
  if (window.size < skipped + size) return {};
  return {window.start + skipped, (window.size - skipped) / size, window.host + skipped};
}

bool share_a_warp(const exec::Mask& a, const exec::Mask& b) {
  for (uint32_t warp = 0; warp < exec::kMostWarps; ++warp) {
    if (a.warps[warp] != 0 && b.warps[warp] != 0) return true;
  }
  return false;
}

}  // namespace

Runner::Runner(exec::Block& block, CompiledKernel* kernel)
    : block_(block), launch_(block.launch), kernel_(kernel) {
  if (launch_.control.engine == Engine::Jit) kernel_->make_plan(launch_);
  if (kernel_ != nullptr) adopt_plan();
}

Runner::~Runner() {
  // Many short launches add up.
  if (kernel_ != nullptr) charge_work();
  if (runs_ == 0) return;
  const std::lock_guard lock(launch_.mutex);
  launch_.jit.runs += runs_;
  launch_.jit.handed_back += handed_back_;
}

void Runner::adopt_plan() {
  plan_ = kernel_->plan();
  if (plan_ == nullptr) return;
  departures_.resize(size_t{block_.warps} * exec::kWarpSize);
  frame_ = std::make_unique<Frame>();
  frame_->rows = block_.registers.bytes();
  windows_.resize(plan_->program.origins.size());
  frame_->windows = windows_.data();
  frame_->shared = block_.memory.own_shared();
  frame_->local = block_.memory.local(0);
  frame_->alive = &block_.scheduler.alive();
  frame_->interpret = interpret;
  frame_->runner = this;
}

void Runner::charge_work() {
  const uint64_t work = std::exchange(block_.work, 0);
  if (plan_ == nullptr) kernel_->add_work(work);
  if (debtor_ != nullptr) debtor_->work += work;
}

void Runner::review() {
  if (kernel_ == nullptr || plan_ != nullptr) return;
  charge_work();
  if (kernel_->is_worth_planning()) kernel_->make_plan(launch_);
  adopt_plan();
}

bool Runner::must_stop_compiling() const {
  const double timeout_ms = launch_.control.timeout_seconds * 1000;
  if (timeout_ms > 0 && launch_.compile_ms >= timeout_ms) return true;
  return launch_.is_stopping || (launch_.control.should_stop && launch_.control.should_stop());
}

// Compiles the region of `entry` if it is hot enough, and returns its code or null. Work counts for the last
// entry at a border. Any other entry is compiled only if the block has been away from borders for so long
// that waiting for the next would cost more, as in one long loop.
RegionCode Runner::warm_up(Entry& entry) {
  uint64_t work = block_.work;
  if (std::exchange(is_at_border_, false)) {
    charge_work();
    debtor_ = &entry;
    work = entry.work;
  }
  const bool is_wanted =
      launch_.control.engine == Engine::Jit || work >= CompiledKernel::cost_of(entry.region);
  if (!is_wanted || must_stop_compiling()) return nullptr;
  kernel_->compile(entry, refusal_, launch_);
  return entry.code;
}

// Returns false if the region would carry its lanes past others of their warps that wait for them within it.
// It does so too for a region that starts with a collective, which would get nowhere unless all members are
// there.
// Requires: some lanes are elsewhere.
bool Runner::is_safe_to_enter(const Region& region) const {
  const exec::Scheduler& scheduler = block_.scheduler;
  const exec::Op& first = plan_->program.ops[region.entry];
  if (first.collective) return false;
  return std::ranges::none_of(scheduler.ready(), [&](const exec::Group& group) {
    return !group.has_yielded && group.at < region.end && share_a_warp(group.lanes, scheduler.running());
  });
}

void Runner::note_wrong_guess(Entry& entry, uint32_t row) {
  refusal_ = {&entry, row};
  if (std::exchange(last_handed_back_, runs_) != runs_) ++handed_back_;
  if (++wrong_guesses_[{&entry, row}] % kTolerableWrongGuesses == 0 && !must_stop_compiling())
    kernel_->stop_guessing(entry, row, launch_);
}

void Runner::note_waste(Entry& entry) {
  int64_t& waste = wastes_[&entry];
  waste += frame_->waste;
  const auto tolerable = static_cast<int64_t>(
      launch_.control.engine == Engine::Jit ? kWasteThatShows
                                            : kScalarOpsForWork * CompiledKernel::cost_of(entry.region));
  if (waste < tolerable || must_stop_compiling()) return;
  waste = 0;
  kernel_->stop_using_vectors(entry, launch_);
}

// Hands `lanes` back to the scheduler. Returns false if they never ran, because of a wrong guess.
bool Runner::send(Entry& entry, Way way, const exec::Mask& lanes) {
  exec::Scheduler& scheduler = block_.scheduler;
  switch (way.why) {
    case Leaving::Jump: scheduler.jump(lanes, way.op); break;
    case Leaving::Finish: scheduler.exit(lanes); break;
    case Leaving::Polling: scheduler.yield(lanes, way.op, false); break;
    case Leaving::LongLoop: scheduler.yield(lanes, way.op, true); break;
    case Leaving::WrongGuess: note_wrong_guess(entry, way.op);
  }
  return way.why != Leaving::WrongGuess;
}

Progress Runner::dispatch(Entry& entry, std::span<const Departure> departures) {
  ways_.assign(1, {frame_->first_way, block_.scheduler.running()});
  for (const Departure& each : departures) {
    auto way = std::ranges::find(ways_, each.way, &std::pair<Way, exec::Mask>::first);
    if (way == ways_.end()) way = ways_.insert(way, {each.way, {}});
    const uint32_t lanes = each.lanes << each.first_lane % exec::kWarpSize;
    way->second.warps[each.first_lane / exec::kWarpSize] |= lanes;
    ways_.front().second.warps[each.first_lane / exec::kWarpSize] &= ~lanes;
  }
  bool are_all_gone = true;
  bool has_yielded = false;
  for (const auto& [way, lanes] : ways_) {
    are_all_gone &= send(entry, way, lanes);
    has_yielded |= way.why == Leaving::Polling || way.why == Leaving::LongLoop;
  }
  if (!are_all_gone) return Progress::None;
  return has_yielded ? Progress::Long : Progress::Some;
}

// Runs `code` for the running group, and returns the departures.
inline std::span<const Departure> Runner::call(RegionCode code) {
  // A window may be on a buffer that has been freed since.
  block_.memory.refresh();
  if (const uint64_t generation = block_.memory.generation(); generation != generation_) {
    generation_ = generation;
    std::ranges::fill(windows_, Elements{});
  }
  ++runs_;
  const Departure* end =
      code(frame_.get(), &block_.scheduler.running(), block_.warps * exec::kWarpSize, departures_.data());
  if (end == nullptr) std::rethrow_exception(std::exchange(fault_, nullptr));
  if (frame_->has_polled != 0) {
    frame_->has_polled = 0;
    block_.note_poll();
    if (frame_->seen != 0) block_.scheduler.note_global_poll(std::exchange(frame_->seen, 0));
  }
  return {departures_.data(), end};
}

Progress Runner::run() {
  exec::Scheduler& scheduler = block_.scheduler;
  Entry* entry = &kernel_->entry_at(scheduler.at());
  const bool is_converged = scheduler.is_converged();
  if (!is_converged && !is_safe_to_enter(entry->region)) return Progress::None;
  RegionCode code = entry->code.load(std::memory_order_acquire);
  if (code == nullptr) code = warm_up(*entry);
  if (code == nullptr) return Progress::None;
  if (debtor_ != nullptr) {
    charge_work();
    debtor_ = nullptr;
  }
  refusal_.reset();
  for (uint32_t chained = 1;; ++chained) {
    const std::span<const Departure> departures = call(code);
    const Way way = frame_->first_way;
    if (frame_->waste != 0) note_waste(*entry);
    block_.work = 0;
    is_at_border_ = true;
    if (!departures.empty() || (way.why != Leaving::Jump && way.why != Leaving::Finish))
      return dispatch(*entry, departures);
    if (way.why == Leaving::Finish) {
      scheduler.exit(scheduler.running());
      return Progress::Some;
    }
    // A loop that polls must go through the scheduler, which decides when it yields.
    entry = is_converged && !scheduler.has_polled() && chained < kLongestChain ? kernel_->entry_beyond(way.op)
                                                                               : nullptr;
    code = entry != nullptr ? entry->code.load(std::memory_order_acquire) : nullptr;
    if (code == nullptr) {
      scheduler.branch(scheduler.running(), way.op);
      return chained < kLongestChain ? Progress::Some : Progress::Long;
    }
    scheduler.move_to(entry->region.entry);
  }
}

// Gives compiled code the windows that these accesses lacked, which the interpreter has just found.
void Runner::take_windows(uint32_t first, uint32_t end) {
  for (uint32_t at = first; at < end; ++at) {
    const exec::Op& op = plan_->program.ops[at];
    for (const uint32_t origin : {op.origin, op.from ? op.from->origin : 0}) {
      if (origin != 0) windows_[origin] = elements_of(block_.memory.last_window(origin), access_size(op));
    }
  }
}

uint32_t Runner::interpret(Frame* frame, uint32_t first, uint32_t end, uint32_t first_lane,
                           uint32_t lanes) noexcept {
  Runner& self = *static_cast<Runner*>(frame->runner);
  const bool is_replay = self.plan_->is_lowered[first];
  if (is_replay && std::exchange(self.last_handed_back_, self.runs_) != self.runs_) ++self.handed_back_;
  try {
    self.block_.interpret(first, end, first_lane / exec::kWarpSize, lanes << first_lane % exec::kWarpSize);
    if (is_replay) self.take_windows(first, end);
    return 0;
  } catch (...) {
    self.fault_ = std::current_exception();
    return 1;
  }
}

}  // namespace kernspect::jit
