// One host thread's use of compiled code. The interpreter still decides which lanes run next, and does
// whatever compiled code leaves, so it is also the one that finds and reports every fault.
#pragma once

#include "exec/compile/compiled_kernel.hpp"

namespace kernspect::jit {

class Runner {
 public:
  explicit Runner(exec::Machine& machine);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  bool has_plan() const { return plan_ != nullptr; }

  // The one that starts at operation `at`, if there is one and the kernel is hot enough to have a plan.
  const Segment* segment_at(uint32_t at) const {
    if (plan_ == nullptr || plan_->segment_at[at] == Plan::kNoSegment) return nullptr;
    return &plan_->segments[plan_->segment_at[at]];
  }

  // Runs the segment for `lanes`, which are in the first `warps` warps. Returns the first lane that is left
  // for the interpreter to do.
  uint32_t run(const Segment& segment, const exec::Mask& lanes, uint32_t warps);

  void note_interpreted(uint64_t work) { work_ += work; }

  // Makes a plan if enough has been interpreted. Called now and then.
  void review();

 private:
  struct History {
    uint64_t work = 0;        // that the kernel has not been told of
    uint64_t generation = 0;  // of the block's memory, when the segment's windows were found
    uint64_t runs = 0;
    uint64_t wrong_guesses = 0;
  };

  void adopt_plan();
  SegmentCode warm_up(uint32_t index, uint32_t warps);
  bool move_window(const Segment& segment);
  void note_wrong_guess(uint32_t index);
  bool must_stop_compiling() const;

  exec::Machine& machine_;
  exec::Launch& launch_;
  CompiledKernel* kernel_;  // null if the launch must be interpreted
  const Plan* plan_ = nullptr;
  std::vector<History> histories_;  // by segment
  std::vector<exec::Window> windows_;
  std::unique_ptr<Frame> frame_;
  uint64_t work_ = 0;
  uint64_t handed_back_ = 0;
};

}  // namespace kernspect::jit
