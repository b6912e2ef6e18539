// One machine's use of compiled code. It decides when a region is worth compiling, runs it, and gives the
// lanes that come out of it back to the scheduler.
#pragma once

#include "exec/compile/compiled_kernel.hpp"
#include "exec/state/block.hpp"

namespace kernspect::jit {

enum class Progress : uint8_t {
  None,  // Some or all of the running lanes are where they were, and must be interpreted.
  Some,
  Long,  // It has taken so long that it is time to look for a cancellation.
};

class Runner {
 public:
  // `kernel` is null if the launch must be interpreted.
  Runner(exec::Block& block, CompiledKernel* kernel);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  // Returns true if a region may start at operation `at`. None does before the kernel is hot enough to have a
  // plan.
  bool may_enter_at(uint32_t at) const { return plan_ != nullptr && kernel_->may_enter_at(at); }

  // Takes the running group through the region that starts where it is.
  Progress run();

  // Says that lanes have passed an operation that ends regions, so the next entry is where one would start.
  void note_border() { is_at_border_ = true; }

  // Makes a plan if enough has been interpreted. Called now and then.
  void review();

 private:
  void adopt_plan();
  bool is_safe_to_enter(const Region& region) const;
  bool must_stop_compiling() const;
  void charge_work();
  RegionCode warm_up(Entry& entry);
  std::span<const Departure> call(RegionCode code);
  bool send(Entry& entry, Way way, const exec::Mask& lanes);
  void take_windows(uint32_t first, uint32_t end);
  Progress dispatch(Entry& entry, std::span<const Departure> departures);
  void note_waste(Entry& entry);
  void note_wrong_guess(Entry& entry, uint32_t row);
  static uint32_t interpret(Frame* frame, uint32_t first, uint32_t end, uint32_t first_lane,
                            uint32_t lanes) noexcept;

  exec::Block& block_;
  exec::Launch& launch_;
  CompiledKernel* kernel_;
  const Plan* plan_ = nullptr;
  std::unique_ptr<Frame> frame_;
  std::vector<Elements> windows_;  // by origin
  uint64_t generation_ = 0;        // of the block's memory, when those were found
  std::vector<Departure> departures_;
  std::vector<std::pair<Way, exec::Mask>> ways_;
  std::exception_ptr fault_;  // of the interpreter, while compiled code returns

  Entry* debtor_ = nullptr;  // the entry at the last border, which the block's work counts for
  bool is_at_border_ = true;

  std::map<std::pair<const Entry*, uint32_t>, uint64_t> wrong_guesses_;  // by row
  std::optional<Refusal> refusal_;
  std::map<const Entry*, int64_t> wastes_;
  uint64_t runs_ = 0;
  uint64_t last_handed_back_ = 0;  // the number of that run
  uint64_t handed_back_ = 0;
};

}  // namespace kernspect::jit
