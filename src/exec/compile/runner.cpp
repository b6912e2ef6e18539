#include "exec/compile/runner.hpp"

#include "exec/state/machine.hpp"

namespace kernspect::jit {
namespace {

// Threads tell the kernel of their work in lots, so that they seldom touch the same counter.
constexpr uint64_t kWorkInALot = 1 << 14;

// About as many as cost the interpreter what compiling a segment again does.
constexpr uint64_t kTolerableWrongGuesses = 1 << 12;

}  // namespace

Runner::Runner(exec::Machine& machine)
    : machine_(machine), launch_(machine.launch), kernel_(launch_.compiled) {
  if (launch_.control.engine == Engine::Jit) kernel_->make_plan(launch_);
  if (kernel_ != nullptr) adopt_plan();
}

Runner::~Runner() {
  // Many short launches add up.
  if (kernel_ != nullptr) kernel_->add_work(work_);
  uint64_t runs = 0;
  for (size_t index = 0; index < histories_.size(); ++index) {
    runs += histories_[index].runs;
    if (histories_[index].work != 0) kernel_->add_work(plan_->segments[index].part, histories_[index].work);
  }
  if (runs == 0) return;
  const std::lock_guard lock(launch_.mutex);
  launch_.jit.runs += runs;
  launch_.jit.handed_back += handed_back_;
}

void Runner::adopt_plan() {
  plan_ = kernel_->plan();
  if (plan_ == nullptr) return;
  histories_.resize(plan_->segments.size());
  windows_.resize(plan_->windows);
  frame_ = std::make_unique<Frame>();
  frame_->local = machine_.memory.local(0);
}

void Runner::review() {
  if (kernel_ == nullptr || plan_ != nullptr) return;
  kernel_->add_work(std::exchange(work_, 0));
  if (kernel_->is_worth_planning()) kernel_->make_plan(launch_);
  adopt_plan();
}

bool Runner::must_stop_compiling() const {
  const double timeout_ms = launch_.control.timeout_seconds * 1000;
  if (timeout_ms > 0 && launch_.compile_ms >= timeout_ms) return true;
  return launch_.is_stopping || (launch_.control.should_stop && launch_.control.should_stop());
}

SegmentCode Runner::warm_up(uint32_t index, uint32_t warps) {
  const Segment& segment = plan_->segments[index];
  uint64_t& work = histories_[index].work;
  work += uint64_t{segment.work} * warps;
  if (work >= kWorkInALot) kernel_->add_work(segment.part, std::exchange(work, 0));
  const bool is_wanted = launch_.control.engine == Engine::Jit || kernel_->is_worth_compiling(segment.part);
  if (is_wanted && !must_stop_compiling()) kernel_->compile(segment.part, launch_);
  return kernel_->code(index);
}

// Keeps the window of the access that missed. False if that is of no help.
bool Runner::move_window(const Segment& segment) {
  const exec::Window found = machine_.memory.common_window(segment.accesses[frame_->access], frame_->address);
  if (found.host == nullptr) return false;
  exec::Window& kept = windows_[segment.first_window + frame_->access];
  return std::exchange(kept, found) != found;
}

void Runner::note_wrong_guess(uint32_t index) {
  History& history = histories_[index];
  const bool is_common = ++history.wrong_guesses > history.runs / 4;
  if (is_common && history.wrong_guesses % kTolerableWrongGuesses == 0)
    kernel_->stop_guessing(index, launch_);
}

uint32_t Runner::run(const Segment& segment, const exec::Mask& lanes, uint32_t warps) {
  const uint32_t index = plan_->segment_at[segment.first];
  SegmentCode code = kernel_->code(index);
  if (code == nullptr) code = warm_up(index, warps);
  if (code == nullptr) return 0;

  History& history = histories_[index];
  ++history.runs;
  exec::Window* windows = windows_.data() + segment.first_window;
  // A window may be on a buffer that has been freed since.
  if (const uint64_t generation = machine_.memory.generation();
      std::exchange(history.generation, generation) != generation)
    std::fill_n(windows, segment.accesses.size(), exec::Window{});

  const uint32_t end = warps * exec::kWarpSize;
  uint32_t at = 0;
  do {
    at = code(machine_.registers.bytes(), &lanes, windows, frame_.get(), at, end);
  } while (at < end && frame_->stop == Stop::OutsideWindow && move_window(segment));

  if (std::exchange(frame_->has_polled, 0) != 0) machine_.note_poll();
  if (frame_->seen != 0) machine_.scheduler.note_global_poll(std::exchange(frame_->seen, 0));
  if (at == end) return end;
  ++handed_back_;
  if (frame_->stop == Stop::WrongGuess) note_wrong_guess(index);
  return at;
}

}  // namespace kernspect::jit
