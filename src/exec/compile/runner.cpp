#include "exec/compile/runner.hpp"

#include <algorithm>

namespace kernspect::jit {
namespace {

// About as many as cost the interpreter what compiling a region again does.
constexpr uint64_t kTolerableWrongGuesses = 1 << 9;

bool goes_alike(const Departure& a, const Departure& b) {
  return a.why == b.why && a.op == b.op;
}

// The lanes of those that go where the first does.
exec::Mask lanes_like_first(std::span<const Departure> departures) {
  exec::Mask lanes;
  for (const Departure& each : departures) {
    if (goes_alike(each, departures.front()))
      lanes.warps[each.first_lane / exec::kWarpSize] |= each.lanes << each.first_lane % exec::kWarpSize;
  }
  return lanes;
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
  frame_->windows = block_.memory.windows();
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

// Work counts for the last entry at a border. Any other entry is compiled only if the block has been away
// from borders for so long that waiting for the next would cost more, as in one long loop.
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
  kernel_->compile(entry, launch_);
  return entry.code;
}

// A region would carry its lanes past others of their warps that wait for them within it. And one that starts
// with a collective would get nowhere unless all members are there.
bool Runner::is_safe_to_enter(const Region& region) const {
  const exec::Scheduler& scheduler = block_.scheduler;
  const exec::Op& first = plan_->program.ops[region.entry];
  if (first.collective) return !first.guard && scheduler.is_converged();
  return std::ranges::none_of(scheduler.ready(), [&](const exec::Group& group) {
    return !group.has_yielded && group.at < region.end && share_a_warp(group.lanes, scheduler.running());
  });
}

void Runner::note_wrong_guess(Entry& entry, uint32_t row) {
  if (std::exchange(last_handed_back_, runs_) != runs_) ++handed_back_;
  if (++wrong_guesses_[{&entry, row}] % kTolerableWrongGuesses == 0 && !must_stop_compiling())
    kernel_->stop_guessing(entry, row, launch_);
}

Progress Runner::dispatch(Entry& entry, std::span<const Departure> departures) {
  exec::Scheduler& scheduler = block_.scheduler;
  bool are_all_gone = true;
  bool has_yielded = false;
  for (auto next = departures.begin(); next != departures.end(); ++next) {
    const auto is_like_next = [next](const Departure& other) { return goes_alike(*next, other); };
    if (std::any_of(std::reverse_iterator(next), departures.rend(), is_like_next)) continue;
    const exec::Mask lanes = lanes_like_first({next, departures.end()});
    switch (next->why) {
      case Leaving::Jump: scheduler.jump(lanes, next->op); break;
      case Leaving::Finish: scheduler.exit(lanes); break;
      case Leaving::Polling: scheduler.yield(lanes, next->op, false); break;
      case Leaving::LongLoop: scheduler.yield(lanes, next->op, true); break;
      case Leaving::WrongGuess: are_all_gone = false; note_wrong_guess(entry, next->op);
    }
    has_yielded |= next->why == Leaving::Polling || next->why == Leaving::LongLoop;
  }
  if (!are_all_gone) return Progress::None;
  return has_yielded ? Progress::Long : Progress::Some;
}

Progress Runner::run() {
  exec::Scheduler& scheduler = block_.scheduler;
  Entry& entry = kernel_->entry_at(scheduler.at());
  if (!is_safe_to_enter(entry.region)) return Progress::None;
  RegionCode code = entry.code.load(std::memory_order_acquire);
  if (code == nullptr) code = warm_up(entry);
  if (code == nullptr) return Progress::None;
  if (debtor_ != nullptr) {
    charge_work();
    debtor_ = nullptr;
  }

  ++runs_;
  const Departure* end =
      code(frame_.get(), &scheduler.running(), block_.warps * exec::kWarpSize, departures_.data());
  if (end == nullptr) std::rethrow_exception(std::exchange(fault_, nullptr));
  block_.work = 0;
  is_at_border_ = true;
  if (std::exchange(frame_->has_polled, 0) != 0) block_.note_poll();
  if (frame_->seen != 0) scheduler.note_global_poll(std::exchange(frame_->seen, 0));

  // Mostly all lanes go the same way, and then their masks need not be looked at.
  const std::span<const Departure> departures(departures_.data(), end);
  const Departure& first = departures.front();
  const bool are_together =
      std::ranges::all_of(departures, [&](const Departure& each) { return goes_alike(each, first); });
  if (are_together && first.why == Leaving::Finish) {
    scheduler.exit(scheduler.running());
  } else if (are_together && first.why == Leaving::Jump) {
    scheduler.branch(scheduler.running(), first.op);
  } else {
    return dispatch(entry, departures);
  }
  return Progress::Some;
}

uint32_t Runner::interpret(Frame* frame, uint32_t first, uint32_t end, uint32_t first_lane,
                           uint32_t lanes) noexcept {
  Runner& self = *static_cast<Runner*>(frame->runner);
  if (self.plan_->is_lowered[first] && std::exchange(self.last_handed_back_, self.runs_) != self.runs_)
    ++self.handed_back_;
  try {
    self.block_.interpret(first, end, first_lane / exec::kWarpSize, lanes << first_lane % exec::kWarpSize);
    return 0;
  } catch (...) {
    self.fault_ = std::current_exception();
    return 1;
  }
}

}  // namespace kernspect::jit
